#include "cli/diffuse/slice_image.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include <lacuna/lacuna.hpp>

#include "core/memory.hpp"

namespace lacuna::cli {
namespace {

constexpr int longest_side = 1024;
constexpr float no_cell = -std::numeric_limits<float>::infinity();
constexpr Color background_color{0, 0, 0};
constexpr Color interior_color{64, 64, 64};

/// The colour for a fraction from 0 to 1. Its brightness rises all the way.
Color ramp(double fraction) {
  constexpr std::array<Color, 5> stops{{{30, 40, 130}, {125, 45, 150}, {215, 75, 90}, {250, 160, 50}, {255, 245, 190}}};
  const double position = fraction * (stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(position), stops.size() - 2);
  const auto mix = [&](std::uint8_t Color::* channel) {
    const double level = std::lerp(stops[below].*channel, stops[below + 1].*channel, position - below);
    return static_cast<std::uint8_t>(std::lround(level));
  };
  return {mix(&Color::red), mix(&Color::green), mix(&Color::blue)};
}

/// A plane of the volume in squares of `step` cells a side. Each holds the highest of its active cells, so that
/// nothing thin is lost from a large volume.
struct Slice {
  int z = 0;
  int step = 1;
  int columns = 0;
  int rows = 0;
  std::vector<float> squares{};
  std::vector<float> corners{};  ///< what the first cell of each square reads as
};

/// The middle plane itself may be empty, if the shape is in several parts.
int central_plane(Context& context, const Field<float, 3>& values, const Box<3>& bounds) {
  const int middle = std::midpoint(bounds.begin[2], bounds.end[2]);
  const int depth = bounds.end[2] - bounds.begin[2];
  const Scalar<int> below(context);
  const Scalar<int> above(context);
  below.write(depth);
  above.write(depth);
  kernel(context, "central_plane", [&] {
    for_each(values, [&](Index<3> p) {
      atomic_min(below, select(p.z() <= middle, middle - p.z(), depth));
      atomic_min(above, select(p.z() >= middle, p.z() - middle, depth));
    });
  })();
  return below.read() <= above.read() ? middle - below.read() : middle + above.read();
}

Slice take_slice(Context& context, const Field<float, 3>& values, const Box<3>& bounds) {
  const int width = std::max(bounds.end[0] - bounds.begin[0], 1);
  const int height = std::max(bounds.end[1] - bounds.begin[1], 1);
  Slice slice{.z = central_plane(context, values, bounds)};
  slice.step = static_cast<int>(detail::divide_up(std::max(width, height), longest_side));
  slice.columns = static_cast<int>(detail::divide_up(width, slice.step));
  slice.rows = static_cast<int>(detail::divide_up(height, slice.step));

  const Array<float, 2> squares(context, {slice.rows, slice.columns});
  squares.fill(no_cell);
  kernel(context, "slice", [&] {
    for_each(values, [&](Int x, Int y, Int z) {
      if_(z == slice.z, [&] {
        atomic_max(squares((y - bounds.begin[1]) / slice.step, (x - bounds.begin[0]) / slice.step), values(x, y, z));
      });
    });
  })();
  slice.squares = squares.to_vector();

  std::vector<Coordinates<3>> corners;
  for (int row = 0; row < slice.rows; ++row) {
    for (int column = 0; column < slice.columns; ++column) {
      corners.emplace_back(bounds.begin[0] + column * slice.step, bounds.begin[1] + row * slice.step, slice.z);
    }
  }
  slice.corners.resize(corners.size());
  values.read_cells(corners, slice.corners);
  return slice;
}

}  // namespace

Image draw_slice(Context& context, const Field<float, 3>& values, const Box<3>& bounds) {
  const Slice slice = take_slice(context, values, bounds);
  const double highest = std::ranges::max(slice.squares);
  double lowest = highest;
  for (const double value : slice.squares) lowest = value == no_cell ? lowest : std::min(lowest, value);

  const float background = values.background();
  const auto color_of = [&](int column, int row) {
    const double value = slice.squares[row * slice.columns + column];
    if (value != no_cell) return ramp(highest > lowest ? (value - lowest) / (highest - lowest) : 0.5);
    return slice.corners[row * slice.columns + column] == background ? background_color : interior_color;
  };
  const int zoom = longest_side / std::max(slice.columns, slice.rows);
  Image image(slice.columns * zoom, slice.rows * zoom);
  for (int row = 0; row < slice.rows; ++row) {
    for (int column = 0; column < slice.columns; ++column) {
      const Color color = color_of(column, row);
      const int top = (slice.rows - 1 - row) * zoom;
      for (int y = top; y < top + zoom; ++y) std::fill_n(&image.at(column * zoom, y), zoom, color);
    }
  }
  return image;
}

}  // namespace lacuna::cli
