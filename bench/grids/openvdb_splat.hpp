#pragma once

#include <openvdb/openvdb.h>
#include <tbb/enumerable_thread_specific.h>
#include <tbb/parallel_for.h>

namespace lacuna::bench {

/// Calls `splat(n, accessor)` for each n below `count`, in parallel. OpenVDB's trees cannot be written from two
/// threads, so each has its own, and their leaves are then moved or added into `target`.
template <class Tree, class Splat>
void splat_into(Tree& target, std::size_t count, const Splat& splat) {
  using Leaf = typename Tree::LeafNodeType;
  tbb::enumerable_thread_specific<Tree> parts;
  tbb::parallel_for(tbb::blocked_range<std::size_t>(0, count, 1 << 12), [&](const auto& range) {
    openvdb::tree::ValueAccessor<Tree> accessor(parts.local());
    for (std::size_t n = range.begin(); n < range.end(); ++n) splat(n, accessor);
  });
  openvdb::tree::ValueAccessor<Tree> sums(target);
  for (Tree& part : parts) {
    std::vector<Leaf*> leaves;
    part.stealNodes(leaves);
    for (Leaf* stolen : leaves) {
      std::unique_ptr<Leaf> leaf(stolen);
      Leaf* known = sums.probeLeaf(leaf->origin());
      if (known == nullptr) {
        sums.addLeaf(leaf.release());
        continue;
      }
      for (auto cell = leaf->cbeginValueOn(); cell; ++cell)
        known->setValueOn(cell.pos(), known->getValue(cell.pos()) + *cell);
    }
  }
}

}  // namespace lacuna::bench
