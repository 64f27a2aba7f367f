// A bounding volume hierarchy that kernels build, refit and search.
//
// The tree is a binary heap with one primitive in each leaf: the root is node 1, the children of node k are 2k and
// 2k + 1, and the n leaves are nodes n to 2n - 1. So it needs no pointers, and its depth is ceil(log2 n) whatever the
// boxes are. A search needs no stack either, only one bit for each level, which suits SIMD lanes.
#pragma once

#include <array>
#include <functional>

#include <lacuna/core/array.hpp>
#include <lacuna/runtime/trace/control.hpp>

namespace lacuna::detail {

/// A closed box in a kernel.
template <class T>
struct Bounds {
  Vector<T, 3> lower;
  Vector<T, 3> upper;

  [[nodiscard]] Bounds merged(const Bounds& other) const {
    return {lower.cwiseMin(other.lower), upper.cwiseMax(other.upper)};
  }

  [[nodiscard]] Bool overlaps(const Bounds& other) const {
    Bool result = true;
    for (int axis = 0; axis < 3; ++axis)
      result = result && lower[axis] <= other.upper[axis] && other.lower[axis] <= upper[axis];
    return result;
  }
};

/// A handle, like Array. No derivative passes through its boxes.
template <class T>
class Bvh {
 public:
  /// Traces the box of the primitive with this index. A box with a NaN is a KernelError.
  using BoxOf = std::function<Bounds<T>(const Int& primitive)>;

  /// What a search makes of a node. If it enters two siblings, the one with the lower key comes first.
  struct Verdict {
    Bool enters;
    Var<T> key;
  };
  using Judge = std::function<Verdict(const Bounds<T>& box, const Int& node)>;

  /// Builds the tree over primitives 0 to `count` - 1, which may be none.
  Bvh(Context& context, int count, const BoxOf& box_of);
  /// A tree that is yet to be built.
  Bvh(Context& context, int count);

  /// Gives the tree new boxes and keeps its shape. It only launches kernels, so a graph can record it.
  void refit(const BoxOf& box_of) const;

  /// Also groups the primitives anew, which keeps searches fast after they have moved far. The tree keeps its arrays.
  void rebuild(const BoxOf& box_of) const;

  /// The two steps of `rebuild`, for an owner with data of its own to update in the same pass. `regroup` leaves the
  /// boxes stale. `fit` runs `box_of_leaf` for each leaf, and `finish` for each inner node after its children.
  void regroup(const BoxOf& box_of) const;
  using Finish = std::function<void(const Int& node, const std::array<Bounds<T>, 2>& child_boxes)>;
  void fit(const std::function<Bounds<T>(const Int& leaf)>& box_of_leaf, const Finish& finish) const;

  [[nodiscard]] int size() const { return count_; }

  /// In a kernel: runs `body` for each primitive whose box overlaps or touches `query`, in an order that depends only
  /// on the boxes of the last build. The body may call `break_` and `continue_`.
  void for_each_overlap(const Bounds<T>& query, const std::function<void(const Int& primitive)>& body) const;

  /// In a kernel: searches depth first, and runs `visit` for each leaf that it enters. `judge` sees the root, and both
  /// children of each inner node that is entered. Leaves are numbered from 0 here.
  void search(const Judge& judge, const std::function<void(const Int& leaf)>& visit) const;

  /// In a kernel: the number of leaves, which is also the first node that is a leaf.
  [[nodiscard]] Int leaves() const { return primitives_.extent(0); }
  [[nodiscard]] Int primitive(const Int& leaf) const { return primitives_[leaf]; }
  [[nodiscard]] Bounds<T> box(const Int& node) const;
  [[nodiscard]] std::array<Bounds<T>, 2> child_boxes(const Int& node) const;

 private:
  Context* context_;
  int count_;
  Array<int> primitives_;  // of each leaf
  // The corners of both children of each inner node, which a search loads together. The root counts as a child of 0.
  Array<Eigen::Matrix<T, 3, 4>> boxes_;
};

extern template class Bvh<float>;
extern template class Bvh<double>;

}  // namespace lacuna::detail
