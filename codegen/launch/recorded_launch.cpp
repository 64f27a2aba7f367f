#include "codegen/launch/recorded_launch.hpp"

#include <algorithm>

#include "codegen/launch/graph_recorder.hpp"
#include "core/fail.hpp"

namespace lacuna::detail {

RecordedLaunch::RecordedLaunch(const Trace& trace, std::span<const ErasedValue> stand_ins,
                               std::vector<NumberSource> numbers)
    : name_(std::make_unique<std::string>(trace.kernel())),
      recorded_(trace),
      numbers_(std::move(numbers)),
      positions_(trace.resources().list.size()) {
  for (int index = 0; index < std::ssize(positions_); ++index) {
    resources_.push_back(source_of(trace.resources(), index, stand_ins));
  }
  recorded_.release();
  recorded_.rename(*name_);
  bound_ = recorded_;
}

RecordedLaunch::ResourceSource RecordedLaunch::source_of(const ir::Resources& resources, int index,
                                                         std::span<const ErasedValue> stand_ins) {
  const ir::Resource& resource = resources[index];
  const std::shared_ptr<TreeStorage> tree = resource.is_in_tree() ? resources.trees[resource.tree] : nullptr;
  for (int argument = 0; argument < std::ssize(stand_ins); ++argument) {
    const auto* array = std::get_if<ArrayHandle>(&stand_ins[argument].held);
    const auto* field = std::get_if<FieldHandle>(&stand_ins[argument].held);
    if (array != nullptr && array->shared() == resource.array) return {resource, argument};
    if (field != nullptr && field->tree() == tree) return {resource, argument};
  }
  return {resource, std::nullopt, tree, resources.describe(index)};
}

void RecordedLaunch::prepare(const GraphArguments& arguments, KernelCache& cache) {
  for (const auto [position, argument, component] : numbers_) {
    bound_.set_number(position, arguments.word_of(argument, component));
  }
  bind_resources(arguments);
  bound_.seal();
  if (kernel_ == nullptr || !std::ranges::equal(bound_.signature(), signature_)) {
    kernel_ = nullptr;
    signature_.assign(bound_.signature().begin(), bound_.signature().end());
    bound_.renumber_resources(recorded_, positions_);
    kernel_ = cache.find(bound_);
  }
  if (active_differentiation() != nullptr) return;
  if (!kernel_->needs_race_checks) cache.build(*kernel_, bound_);
  bound_.resources().prepare_writes();
}

void RecordedLaunch::nest(const GraphArguments& arguments, GraphRecorder& recorder) {
  recorder.begin_launch(bound_.context(), *name_);
  for (const auto [position, argument, component] : numbers_) {
    if (const auto* outer = std::get_if<ParameterHandle>(&arguments[argument].held)) {
      recorder.add_number(position, *outer, component);
    } else {
      bound_.set_number(position, arguments.word_of(argument, component));
    }
  }
  bind_resources(arguments);
  bound_.renumber_resources(recorded_, positions_);
  recorder.add_launch(bound_);
}

void RecordedLaunch::bind_resources(const GraphArguments& arguments) {
  for (std::size_t index = 0; index < resources_.size(); ++index) {
    const ResourceSource& source = resources_[index];
    const int position =
        source.argument ? bind_argument(source.resource, arguments[*source.argument]) : bind_capture(source);
    if (source.resource.written) bound_.mark_written(position);
    if (std::exchange(positions_[index], position) != position) kernel_ = nullptr;
  }
}

/// A stand-in is the only field of its tree, so the number of a field there is that of a member of its struct.
int RecordedLaunch::bind_argument(const ir::Resource& resource, const ErasedValue& value) {
  if (const auto* array = std::get_if<ArrayHandle>(&value.held)) return bound_.bind(*array, resource.member);
  const auto& field = std::get<FieldHandle>(value.held);
  if (resource.field < 0) return bound_.bind(field.node());
  return resource.field == 0 ? bound_.bind(field) : bound_.bind(field.member(resource.field));
}

int RecordedLaunch::bind_capture(const ResourceSource& source) {
  const ir::Resource& resource = source.resource;
  if (resource.array) return bound_.bind(ArrayHandle(resource.array), resource.member);
  if (resource.log) return bound_.bind(resource.log);
  const std::shared_ptr<TreeStorage> tree = source.tree.lock();
  if (!tree) fail("{} uses {}, whose tree was destroyed", bound_.describe(), source.description);
  return bound_.bind_in_tree(tree, resource.node, resource.field);
}

}  // namespace lacuna::detail
