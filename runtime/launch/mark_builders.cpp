#include "runtime/launch/mark_builders.hpp"

#include "runtime/execution/changes.hpp"

namespace lacuna::detail {

void mark_builders(Launcher& launcher, const CompiledKernel& kernel, const Arguments& arguments) {
  const Resources& resources = arguments.resources();
  if (std::ranges::none_of(resources.list, [](const Resource& resource) { return resource.log != nullptr; })) return;
  for (int input = 0; input < std::ssize(resources.list); ++input) {
    const Resource& resource = resources[input];
    const bool is_differentiable =
        resource.array ? resource.array->has_gradient() : resource.field >= 0 && resources.field(input).gradient >= 0;
    if (!is_differentiable) continue;
    for (const Flow::Edge& edge : launcher.flow(kernel, arguments).edges) {
      if (edge.input == input && resources[edge.output].log)
        datum_of(resources, edge.output).array->make_differentiable();
    }
  }
}

}  // namespace lacuna::detail
