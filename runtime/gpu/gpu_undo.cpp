#include "runtime/gpu/gpu_undo.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view for_undoing = "undoing a loop";
constexpr std::int64_t staging_bytes = 1 << 20;

}  // namespace

GpuUndo::GpuUndo(const GpuEffects& effects, const Arguments& arguments, GpuFault* fault, TreeImage::Place place)
    : context_(arguments.context()), place_(place), fault_(fault), earlier_fault_(context_, 1, for_undoing) {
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
  trees_.emplace_back(&storage,
                      TreeImage(storage, {fields.begin(), fields.end()}, /*with_topology=*/activates, place_));
}

void GpuUndo::save_array(ArrayState& array) {
  if (arrays_.contains(&array)) return;
  const bool is_on_host = place_ == TreeImage::Place::on_the_host;
  const std::int64_t least_staging = std::max<std::int64_t>(staging_bytes, array.layout().bytes);
  if (is_on_host && staging_.size() < least_staging) staging_ = {context_, least_staging, for_undoing};
  arrays_[&array] = {context_.memory(), array.size() * array.layout().bytes, for_undoing, Contents::undefined,
                     is_on_host ? nullptr : context_.gpu()};
  transfer(array, arrays_[&array], /*to_array=*/false);
}

/// An array may be strided, and only the GPU can pack it. So a copy on the host passes through the staging buffer.
void GpuUndo::transfer(ArrayState& array, const Allocation& copy, bool to_array) const {
  const std::int64_t bytes = array.layout().bytes;
  const bool is_staged = copy.gpu() == nullptr;
  const std::int64_t piece = is_staged ? staging_.size() / bytes : array.size();
  for (std::int64_t first = 0; first < array.size(); first += piece) {
    const std::int64_t count = std::min(piece, array.size() - first);
    std::byte* const kept = copy.data() + first * bytes;
    std::byte* const packed = is_staged ? staging_.data() : kept;
    if (is_staged && to_array) context_.gpu()->upload(packed, kept, count * bytes);
    to_array ? array.copy_in(first, count, packed, bytes) : array.copy_out(first, count, packed);
    if (is_staged && !to_array) context_.gpu()->inspect(kept, packed, count * bytes);
  }
}

void GpuUndo::restore() const {
  context_.gpu()->copy(fault_, earlier_fault_.data(), sizeof(GpuFault));
  for (const auto& [tree, image] : trees_) image.restore(*tree);
  for (const auto& [array, copy] : arrays_) transfer(*array, copy, /*to_array=*/true);
}

}  // namespace lacuna::detail
