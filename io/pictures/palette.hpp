// A ColorScale at work.
#pragma once

#include <span>

#include <lacuna/io/color_scale.hpp>

namespace lacuna::detail {

/// Throws UsageError unless the scale can show elements of this type.
void check_scale(const ColorScale& scale, ElementType element);

/// The number that a checked scale shows for each element: its one component, the chosen one, or its length.
[[nodiscard]] std::vector<double> shown_numbers(const ColorScale& scale, ElementType element,
                                                std::span<const std::byte> elements);

/// The color of each number. The ends that the scale leaves open are fitted to these numbers.
[[nodiscard]] std::vector<Color> paint(const ColorScale& scale, std::span<const double> numbers);

}  // namespace lacuna::detail
