#include "cli/info/pattern_image.hpp"

#include <cmath>

#include "cli/common/entries.hpp"

namespace lacuna::cli {
namespace {

constexpr std::int64_t most_pixels = 1024;
constexpr Color white{255, 255, 255};

Color color_of(double value) {
  if (!std::isfinite(value)) return {0, 0, 0};
  if (value == 0) return {190, 190, 190};
  return value > 0 ? Color{33, 102, 172} : Color{178, 24, 43};
}

}  // namespace

Image draw_pattern(const SparseMatrix<double>& a) {
  // The picture is a grid of square cells: one for each entry if there is room, and one pixel each if not.
  const std::int64_t extent = std::max({a.rows(), a.columns(), 1});
  const std::int64_t cells = std::min(extent, most_pixels);
  const auto zoom = static_cast<int>(most_pixels / cells);
  const auto cell_of = [&](int index) { return static_cast<int>(std::max(index, 0) * cells / extent); };
  const int width = cell_of(a.columns() - 1) + 1;
  const int height = cell_of(a.rows() - 1) + 1;

  Image image(width * zoom, height * zoom, white);
  std::vector<double> largest(width * height, -1);
  for_each_entry(a, [&](int row, int column, double value) {
    const int x = cell_of(column);
    const int y = cell_of(row);
    const double magnitude = std::isnan(value) ? INFINITY : std::abs(value);
    if (magnitude <= largest[y * width + x]) return;
    largest[y * width + x] = magnitude;
    for (int k = 0; k < zoom * zoom; ++k) image.at(x * zoom + k % zoom, y * zoom + k / zoom) = color_of(value);
  });
  return image;
}

}  // namespace lacuna::cli
