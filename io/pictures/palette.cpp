#include "io/pictures/palette.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"
#include "io/output/host_table.hpp"

namespace lacuna {
namespace detail {
namespace {

constexpr Color not_finite_color{0, 255, 0};

/// Colors at equal steps from one end of the map to the other.
std::span<const Color> stops_of(ColorMap map) {
  static constexpr Color heat[]{{30, 40, 130}, {125, 45, 150}, {215, 75, 90}, {250, 160, 50}, {255, 245, 190}};
  static constexpr Color diverging[]{{20, 60, 150}, {110, 165, 215}, {255, 255, 255}, {235, 140, 105}, {150, 15, 35}};
  static constexpr Color gray[]{{0, 0, 0}, {255, 255, 255}};
  switch (map) {
    case ColorMap::heat: return heat;
    case ColorMap::diverging: return diverging;
    case ColorMap::gray: return gray;
  }
  fail("{} is no ColorMap", static_cast<int>(map));
}

Color interpolate(std::span<const Color> stops, double fraction) {
  const double position = fraction * static_cast<double>(stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(position), stops.size() - 2);
  const auto mix = [&](std::uint8_t Color::* channel) {
    const double level = std::lerp(stops[below].*channel, stops[below + 1].*channel, position - below);
    return static_cast<std::uint8_t>(std::lround(level));
  };
  return {mix(&Color::red), mix(&Color::green), mix(&Color::blue)};
}

struct Ends {
  double lowest = INFINITY;
  double highest = -INFINITY;

  /// How far a finite number is from the lowest end, from 0 to 1.
  [[nodiscard]] double fraction(double number) const {
    if (number < lowest) return 0;
    if (number > highest) return 1;
    if (lowest == highest) return 0.5;
    const double shrink = std::isfinite(highest - lowest) ? 1 : 0.5;
    return (shrink * number - shrink * lowest) / (shrink * highest - shrink * lowest);
  }
};

Ends fit_ends(const ColorScale& scale, std::span<const double> numbers) {
  if (scale.lowest && scale.highest) return {*scale.lowest, *scale.highest};
  Ends found;
  for (const double number : numbers) {
    if (std::isfinite(number)) found = {std::min(found.lowest, number), std::max(found.highest, number)};
  }
  if (scale.map == ColorMap::diverging) {
    const double reach = scale.lowest ? -*scale.lowest : scale.highest.value_or(std::max(-found.lowest, found.highest));
    return {-reach, reach};
  }
  // If no number passes the one end that is given, they all take that end's color.
  if (scale.lowest) return {*scale.lowest, std::max(found.highest, std::nextafter(*scale.lowest, INFINITY))};
  if (scale.highest) return {std::min(found.lowest, std::nextafter(*scale.highest, -INFINITY)), *scale.highest};
  return found;
}

}  // namespace

void check_scale(const ColorScale& scale, ElementType element) {
  for (const auto& [name, end] : {std::pair{"lowest", scale.lowest}, std::pair{"highest", scale.highest}}) {
    if (end && !std::isfinite(*end)) fail("the {} value of a color scale is {}; it must be finite", name, *end);
  }
  if (scale.lowest && scale.highest) {
    if (*scale.lowest >= *scale.highest)
      fail("the lowest value of a color scale, {}, must be below its highest, {}", *scale.lowest, *scale.highest);
  } else if (scale.map == ColorMap::diverging && (scale.lowest.value_or(-1) >= 0 || scale.highest.value_or(1) <= 0)) {
    fail("a diverging color scale with one end has 0 in its middle; give both the lowest and the highest value");
  }
  if (scale.component && (*scale.component < 0 || *scale.component >= element.components))
    fail("cannot show component {} of elements that have {}", *scale.component, element.components);
}

std::vector<double> shown_numbers(const ColorScale& scale, ElementType element, std::span<const std::byte> elements) {
  std::vector<double> components = to_doubles(element.scalar, elements);
  if (element.components == 1) return components;
  std::vector<double> numbers(components.size() / element.components);
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    const Eigen::Map<const Eigen::VectorXd> vector(&components[k * element.components], element.components);
    if (scale.component) {
      numbers[k] = vector[stored_position(element, *scale.component)];
    } else {
      numbers[k] = vector.allFinite() ? vector.hypotNorm() : NAN;
    }
  }
  return numbers;
}

std::vector<Color> paint(const ColorScale& scale, std::span<const double> numbers) {
  const std::span<const Color> stops = stops_of(scale.map);
  const Ends ends = fit_ends(scale, numbers);
  std::vector<Color> colors(numbers.size());
  std::ranges::transform(numbers, colors.begin(), [&](double number) {
    return std::isfinite(number) ? interpolate(stops, ends.fraction(number)) : not_finite_color;
  });
  return colors;
}

}  // namespace detail

std::vector<Color> to_colors(const OutputValues& values, const ColorScale& scale) {
  const detail::DefaultFloatingPoint mode;
  const detail::HostTable table = detail::read_table(values);
  detail::check_scale(scale, table.element);
  return detail::paint(scale, detail::shown_numbers(scale, table.element, table.bytes));
}

}  // namespace lacuna
