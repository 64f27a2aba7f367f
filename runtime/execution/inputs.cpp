#include "runtime/execution/inputs.hpp"

#include "core/fail.hpp"
#include "runtime/execution/fault_names.hpp"

namespace lacuna::detail {

Word traced_input(const Arguments& arguments, const Input& input) {
  const Resources& resources = arguments.resources();
  const auto index = static_cast<int>(input.index);
  switch (input.kind) {
    using enum Input::Kind;
    case constant: return input.index;
    case number: return arguments.numbers()[index];
    case extent: return resources.extents(index)[input.part];
    case data: return address_word(resources[index].array->data());
    case capacity: return resources[index].array->capacity();
    case step: return resources[index].array->step(input.part);
    case plane: return resources.field(index).planes[0];
    default: bug("an input of another device");
  }
}

std::int64_t count_iterations(const Task& task, const Arguments& arguments,
                              const std::function<Word(const Input&)>& supply) {
  const auto bound = [&](std::size_t index) { return static_cast<std::int64_t>(supply(task.bounds[index])); };
  const std::size_t axes = task.bounds.size() / 2;
  std::int64_t count = 1;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    count = saturating_product(count, std::max<std::int64_t>(bound(axes + axis) - bound(axis), 0));
  }
  if (count >= Task::most_iterations) FaultNames(arguments).throw_for({FaultKind::too_many_iterations});
  return count;
}

}  // namespace lacuna::detail
