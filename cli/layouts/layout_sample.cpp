#include "cli/layouts/layout_sample.hpp"

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>
#include <lacuna/snode/layout.hpp>

#include "core/fail.hpp"

namespace lacuna::cli {
namespace {

/// One cube of 3^3 cells in 64, chosen by a hash.
Bool is_in_droplet(const Index<3>& p) {
  Var<unsigned> hash = 0;
  for (int axis = 0; axis < 3; ++axis) hash = ((hash ^ hash >> 15) + cast<unsigned>(p[axis] + 999) / 3U) * 2654435761U;
  return (hash >> 26) == 0U;
}

}  // namespace

Sample sample_of(Context& context, std::string name, const Field<int, 3>& numbers, const Box<3>& bounds) {
  const int count = number_cells(numbers);
  if (count == 0) detail::fail("'{}' has no active cells, so there is nothing to measure", name);
  Sample sample{std::move(name), {context, count}, {}};
  kernel(context, "list cells", [&] { for_each(numbers, [&](const Index<3>& p) { sample.cells[numbers[p]] = p; }); })();
  for (int axis = 0; axis < 3; ++axis) {
    sample.bounds.begin[axis] = detail::to_int(std::int64_t{bounds.begin[axis]} - 1);
    sample.bounds.end[axis] = detail::to_int(std::int64_t{bounds.end[axis]} + 1);
  }
  return sample;
}

Sample built_in_sample(Context& context, const std::string& name) {
  const int radius = name == "ball" ? 64 : 128;
  const int hollow = name == "shell" ? radius - 3 : 0;
  const Box<3> bounds{{-radius, -radius, -radius}, {radius, radius, radius}};
  Layout<3> layout;
  const auto numbers = layout.root().hash().bitmasked(8).place<int>("numbers");
  const Tree<3> tree = layout.finalize(context);
  kernel(context, "shape", [&] {
    parallel_for(bounds, [&](const Index<3>& p) {
      const Bool in_ball = p.squaredNorm() < radius * radius && p.squaredNorm() >= hollow * hollow;
      if_(name == "spray" ? is_in_droplet(p) : in_ball, [&] { numbers[p] = 0; });
    });
  })();
  return sample_of(context, name, numbers, bounds);
}

}  // namespace lacuna::cli
