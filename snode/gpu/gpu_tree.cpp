#include "snode/gpu/gpu_tree.hpp"

#include "core/fail.hpp"
#include "snode/gpu/gpu_cells.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view for_making = "making a tree";

}  // namespace

GpuTree::GpuTree(TreeStorage& host)
    : context_(*host.context()),
      structure_(host.structure()),
      pool_views_(context_, std::ssize(structure_.pools), for_making),
      tallies_(context_, pool_views_.size(), for_making, Contents::zeros),
      locks_(context_, pool_views_.size() > 1 ? 1 << PoolView::lock_bits : 0, for_making, Contents::zeros),
      sketches_(context_, pool_views_.size() << PoolView::sketch_bits, for_making, Contents::zeros),
      description_(context_, structure_, pool_views_.data()),
      residency_(host, *this) {
  for (int index = 0; index < pool_views_.size(); ++index) {
    pools_.emplace_back(context_, structure_, index, description_.planes_of_pool(index),
                        GpuPool::Shares{pool_views_.data() + index, tallies_.data() + index, locks_.data(),
                                        sketches_.data() + (index << PoolView::sketch_bits)});
  }
}

void GpuTree::make_headroom(int node, std::int64_t most_cells) {
  for (; node > 0; node = this->node(node).parent) {
    if (this->node(node).holds_blocks()) pools_[this->node(node).child_pool].make_headroom(most_cells);
  }
}

bool GpuTree::has_room_for(int node, std::int64_t cells) const {
  for (; node > 0; node = this->node(node).parent) {
    if (this->node(node).holds_blocks() && !pools_[this->node(node).child_pool].has_room_for(cells)) return false;
  }
  return true;
}

std::optional<GpuTree::Shortfall> GpuTree::settle() {
  std::vector<PoolTally> tallies(pools_.size());
  gpu().inspect(tallies.data(), tallies_.data(), tallies_.bytes());
  std::optional<Shortfall> shortfall;
  bool has_flags = false;
  for (std::size_t index = 0; index < pools_.size(); ++index) {
    GpuPool& pool = pools_[index];
    PoolTally& tally = tallies[index];
    if (pool.take_note(tally)) lists_.make_stale();
    if (tally.ran_out != 0) {
      const auto [blocks, has_grown] = pool.grow_by(pool.count_refused());
      const Shortfall before = shortfall.value_or(Shortfall{0, true});
      shortfall = {std::max(before.bytes, pool.bytes_of(blocks)), before.has_grown && has_grown};
    }
    has_flags |= (std::exchange(tally.ran_out, 0) | std::exchange(tally.changed, 0)) != 0;
  }
  if (has_flags) tallies_.upload(tallies);
  return shortfall;
}

void GpuTree::deactivate(int node, const std::byte* cells, std::int64_t stride, std::int64_t count, Inactive fill) {
  deactivate_on_gpu(*this, node, {count, cells, stride}, fill);
}

void GpuTree::clear_lists(int node, const std::byte* cells, std::int64_t stride, std::int64_t count) {
  clear_lists_on_gpu(*this, node, {count, cells, stride});
}

void GpuTree::clear(Inactive fill) {
  structure_.require_whole_can_be(fill);
  residency_.forget_host();
  for (GpuPool& pool : pools_) pool.clear(fill);
  gpu().zero(tallies_.data(), tallies_.bytes());
  lists_.make_stale();
}

void GpuTree::reserve(std::int64_t bytes) {
  for (GpuPool& pool : pools_) pool.reserve(bytes);
}

std::int64_t GpuTree::bytes_held() const {
  std::int64_t bytes = pool_views_.bytes() + tallies_.bytes() + locks_.bytes() + sketches_.bytes() +
                       description_.bytes_held() + lists_.bytes_held();
  for (const GpuPool& pool : pools_) bytes += pool.bytes_held();
  return bytes;
}

void GpuTree::activating(const std::function<void()>& launch) {
  for (;;) {
    launch();
    const std::optional<Shortfall> shortfall = settle();
    if (!shortfall) return;
    if (shortfall->has_grown) continue;
    fail<MemoryError>(
        "growing a tree needs about {} for one node, which is more than the card has left or memory_limit allows; "
        "free something or raise the limit",
        format_bytes(shortfall->bytes));
  }
}

void GpuTree::removing(int node, const std::function<void()>& launch) {
  launch();
  if (this->node(node).children.empty()) return;
  if (this->node(node).kind == NodeKind::hash) pools_[this->node(node).child_pool].repair_table();
  for (std::size_t pool = 1; pool < pools_.size(); ++pool) {
    if (structure_.contains(node, structure_.pools[pool].owner)) pools_[pool].recycle();
  }
  (void)settle();
}

}  // namespace lacuna::detail
