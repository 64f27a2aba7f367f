// Finds the containers of a node whose containers are bricks. Like OpenVDB's accessors, it remembers the slots that it
// last used, so a search near the last one walks no tree.
#pragma once

#include "snode/bulk/brick.hpp"
#include "snode/bulk/parts.hpp"

namespace lacuna::detail {

/// For one thread. No block may be freed while it lives.
class BrickAccessor {
 public:
  [[nodiscard]] static bool serves(const TreeStorage& tree, int node) {
    const NodeInfo& info = tree.node(node);
    return info.kind == NodeKind::bitmasked && !info.is_list() &&
           info.extents == BrickShape(tree.structure().axes).extents();
  }

  BrickAccessor(const TreeStorage& tree, int node)
      : tree_(tree),
        node_(node),
        info_(tree.node(node)),
        pool_(tree.pool(info_.pool)),
        shape_(tree.structure().axes),
        keys_(Region::of(info_).tiles(info_.extents)) {}

  [[nodiscard]] const BrickShape& shape() const { return shape_; }

  /// Goes to a brick that is inside the node, and gives its first cell. For a brick that was activated since the
  /// accessor was made, that may still be in a shared block.
  Place visit(const Cell& key) {
    key_ = key;
    const NodeInfo& parent = tree_.node(info_.parent);
    if (parent.kind != NodeKind::pointer) return find_container(tree_, node_, widen(key));
    if (!known_.contains(widen(key))) {
      const Point above = Region::of(key).tiles(parent.extents).begin;
      slots_ = tree_.slots(info_.parent, find_container(tree_, info_.parent, above));
      known_ = Region::tile(above, parent.extents);
    }
    slot_ = slots_ + known_.index_of(widen(key));
    return {*slot_, 0};
  }

  /// The words of TreeStorage::mask, without its search for the pool.
  [[nodiscard]] std::uint64_t* mask_of(Place first) const {
    const std::uint64_t bit = pool_.place_in_chunk(first.block) * info_.block_cells + first.index;
    return reinterpret_cast<std::uint64_t*>(pool_.chunk_of(first.block) + info_.plane) + bit / Bits::word_bits;
  }

  /// The active cells of any brick.
  [[nodiscard]] BrickMask mask_at(const Cell& key) const {
    const std::uint64_t* words =
        known_.contains(widen(key)) ? mask_of({slots_[known_.index_of(widen(key))], 0}) : walk_to(key);
    if (shape_.axes() == 1) return {{words[0]}};
    return BrickMask::from([&](int n) { return words[n]; });
  }

  /// The mask of the brick that is `distance` along an axis from the one that was visited last.
  [[nodiscard]] const std::uint64_t* mask_beside(int axis, int distance) const {
    const std::int64_t coordinate = std::int64_t{key_[axis]} + distance;
    if (coordinate < known_.begin[axis] || coordinate >= known_.end[axis])
      return walk_to(for_axes<int>([&](int each) { return each == axis ? coordinate : key_[each]; }));
    std::int64_t step = distance;
    for (int later = axis + 1; later < max_axes; ++later) step *= known_.extent(later);
    return mask_of({slot_[step], 0});
  }

 private:
  [[nodiscard, gnu::noinline]] const std::uint64_t* walk_to(const Cell& key) const {
    static constexpr BrickMask nothing;
    return keys_.contains(widen(key)) ? mask_of(find_container(tree_, node_, widen(key))) : nothing.words.data();
  }

  const TreeStorage& tree_;
  int node_;
  const NodeInfo& info_;
  const Pool& pool_;
  BrickShape shape_;
  Region keys_;           // of the bricks inside the node
  Region known_{{}, {}};  // the keys of the bricks in `slots_`
  const BlockNumber* slots_ = nullptr;
  Cell key_{};  // of the brick that was visited last
  const BlockNumber* slot_ = nullptr;
};

}  // namespace lacuna::detail
