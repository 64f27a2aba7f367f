#include "runtime/gpu/gpu_undo.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view for_undoing = "undoing a loop";

}  // namespace

GpuUndo::GpuUndo(const GpuEffects& effects, const Arguments& arguments, GpuFault* fault)
    : context_(arguments.context()), fault_(fault), earlier_fault_(context_, 1, for_undoing) {
  context_.gpu()->copy(earlier_fault_.data(), fault, sizeof(GpuFault));
  const Resources& resources = arguments.resources();
  for (int tree = 0; tree < std::ssize(resources.trees); ++tree) save_tree(tree, effects, resources);
  for (const int resource : effects.to_undo) {
    if (resources[resource].array) save_array(*resources[resource].array);
  }
}

void GpuUndo::save_tree(int tree, const GpuEffects& effects, const Resources& resources) {
  std::set<int> fields;
  for (const int resource : effects.to_undo) {
    if (resources[resource].tree != tree || resources[resource].field < 0) continue;
    fields.insert(resources.structure(resource).whole_of(resources[resource].field));
  }
  const bool activates = effects.activated_trees.contains(tree);
  if (fields.empty() && !activates) return;
  TreeStorage& storage = *resources.trees[tree];
  trees_.emplace_back(&storage, TreeImage(storage, {fields.begin(), fields.end()}, /*with_topology=*/activates));
}

void GpuUndo::save_array(ArrayState& array) {
  if (arrays_.contains(&array)) return;
  const GpuBuffer<std::byte>& copy = arrays_[&array] = {context_, array.size() * array.layout().bytes, for_undoing};
  array.copy_out(0, array.size(), copy.data());
}

void GpuUndo::restore() const {
  context_.gpu()->copy(fault_, earlier_fault_.data(), sizeof(GpuFault));
  for (const auto& [tree, image] : trees_) image.restore(*tree);
  for (const auto& [array, copy] : arrays_) array->copy_in(0, array->size(), copy.data(), array->layout().bytes);
}

}  // namespace lacuna::detail
