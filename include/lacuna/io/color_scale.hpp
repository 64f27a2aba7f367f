// From numbers to colors.
#pragma once

#include <optional>
#include <vector>

#include <lacuna/io/output_values.hpp>

namespace lacuna {

enum class ColorMap {
  heat,       ///< From dark blue through red to pale yellow, and brighter all the way.
  diverging,  ///< From blue through white to red, for values of both signs.
  gray,       ///< From black to white.
};

/// A value that is not finite is green, which no map has.
struct ColorScale {
  ColorMap map = ColorMap::heat;
  /// The values at the two ends of the map. Values beyond an end take its color. By default the ends are the extremes
  /// of the finite values, except that the diverging map has 0 in its middle unless both ends are given.
  std::optional<double> lowest{};
  std::optional<double> highest{};
  /// Which component of a vector to show, or of a matrix, counted row by row. By default, the Euclidean length.
  std::optional<int> component{};
};

/// One color for each element, in the order of Array::to_vector. Throws UsageError for ends that are not finite or not
/// in order, and for a component that the elements lack.
[[nodiscard]] LACUNA_EXPORT std::vector<Color> to_colors(const OutputValues& values, const ColorScale& scale = {});

}  // namespace lacuna
