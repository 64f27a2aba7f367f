#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"
#include "core/tracing.hpp"
#include "io/output/host_table.hpp"
#include "io/pictures/canvas.hpp"
#include "io/pictures/palette.hpp"

namespace lacuna::detail {
namespace {

/// A view, so that only the plane comes to the host.
ArrayHandle plane_of(const ArrayHandle& array, const SliceOptions& options) {
  if (array.extents().size() == 2) return array;
  const int depth = array.size(options.axis);
  const int position = options.position.value_or(depth / 2);
  if (position < 0 || position >= depth)
    fail("cannot slice {} at position {} of axis {}", array.describe(), position, options.axis);
  return array.slice(options.axis, position, position + 1, 1);
}

}  // namespace

Image draw_slice(const ArrayHandle& array, const SliceOptions& options) {
  require_host("draw_slice");
  const DefaultFloatingPoint mode;
  if (array.size() == 0) fail("cannot draw {}, which is empty", array.describe());
  const ElementType element = array.layout().members.front().type;
  check_slice(options, static_cast<int>(array.extents().size()), element);
  const auto [across, up] = plane_axes(options);
  const PlanePoint extents{array.size(across), array.size(up)};
  const PlaneBox region = region_or(options, {{}, extents});
  const auto& [begin, end] = region;
  if (begin[0] < 0 || begin[1] < 0 || end[0] > extents[0] || end[1] > extents[1])
    fail("the region [{}, {}) x [{}, {}) is not within {}", begin[0], end[0], begin[1], end[1], array.describe());

  const std::vector<double> values = shown_numbers(options.colors, element, read_table(plane_of(array, options)).bytes);
  Canvas canvas(region, options);
  for (std::int64_t x = begin[0]; x < end[0]; ++x) {
    for (std::int64_t y = begin[1]; y < end[1]; ++y) canvas.add({x, y}, values[x * extents[1] + y]);
  }
  return canvas.draw({});
}

}  // namespace lacuna::detail
