#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <lacuna/snode/node.hpp>

namespace lacuna {

/// The storage of a finalized layout. It is freed when this object dies, after which its fields throw UsageError.
///
/// Coordinates are always those of the given node's own cells. Each function throws UsageError for a node of another
/// layout, for a destroyed tree, and inside a kernel. `activate` and the queries are safe from several threads;
/// the other functions need the tree to themselves.
template <int Axes>
class Tree {
 public:
  /// Owns nothing, like a destroyed tree.
  Tree() = default;

  /// Activates the cell and the path to it. The cell's fields read as they did before. Throws UsageError outside the
  /// layout, and MemoryError past the limit.
  void activate(const Node<Axes>& node, const Coordinates<Axes>& cell) { state_->activate(handle(node), cell); }

  /// Deactivates the cell and all below it, and resets their values. A dense cell is reset but stays active.
  ///
  /// With `Inactive::interior` the cells take their fields' second constant, which costs no memory below a pointer.
  /// This activates the cell's parent, unless it is interior already. Throws UsageError outside the layout.
  void deactivate(const Node<Axes>& node, const Coordinates<Axes>& cell, Inactive fill = Inactive::background) {
    state_->deactivate(handle(node), cell, fill);
  }

  /// False outside the layout.
  [[nodiscard]] bool is_active(const Node<Axes>& node, const Coordinates<Axes>& cell) const {
    return state_->is_active(handle(node), cell);
  }

  [[nodiscard]] std::int64_t active_count(const Node<Axes>& node) const { return state_->active_count(handle(node)); }

  /// One more than the last position that was appended to or activated in a list of a dynamic node. A list is named by
  /// its coordinates on the other axes, and is empty outside the layout.
  [[nodiscard]] int length(const Node<Axes>& node, const Coordinates<Axes - 1>& list) const {
    return state_->length(handle(node), list);
  }

  /// Deactivates every cell of the list, and makes its length 0. Throws UsageError outside the layout.
  void clear_list(const Node<Axes>& node, const Coordinates<Axes - 1>& list) { state_->clear_list(handle(node), list); }

  /// The coordinates of the active cells, in the order of `for_each` and `number_cells`.
  [[nodiscard]] std::vector<Coordinates<Axes>> active_cells(const Node<Axes>& node) const {
    std::vector<Coordinates<Axes>> cells;
    state_->active_cells(handle(node), [&](std::size_t count) {
      cells.resize(count);
      return cells.data();
    });
    return cells;
  }

  // The operations from here to `coarsen` choose a set of the node's cells, and then act in parallel as `activate` or
  // `deactivate` would on each. A second node may belong to any tree of the same context, and its cells are matched by
  // their coordinates.
  //
  // The operations that deactivate also free the blocks above that are left empty, unless another node has data in
  // them. With no `fill`, a cell of a level set takes the constant that has the sign of its value, and any other cell
  // takes the background. A level set is a field of numbers whose two constants have opposite signs. It is then a
  // UsageError if a level set is on a finer node, or if two level sets disagree about the sign of a cell.
  //
  // A UsageError leaves the tree unchanged. After a MemoryError the tree is valid, but may be only partly changed.

  /// Activates the neighbours of the active cells, `steps` times over, and stops at the layout's border.
  void dilate(const Node<Axes>& node, int steps = 1, Neighbors neighbors = Neighbors::faces) {
    state_->dilate(handle(node), steps, neighbors);
  }

  /// Deactivates the cells that have a neighbour which is inactive or outside the layout, `steps` times over.
  void erode(const Node<Axes>& node, int steps = 1, Neighbors neighbors = Neighbors::faces,
             std::optional<Inactive> fill = {}) {
    state_->erode(handle(node), steps, neighbors, fill);
  }

  /// Activates the cells that are active in `other`. Throws UsageError if one is outside this layout.
  void unite(const Node<Axes>& node, const Node<Axes>& other) { state_->unite(handle(node), handle(other)); }

  /// Deactivates the active cells that are not active in `other`.
  void intersect(const Node<Axes>& node, const Node<Axes>& other, std::optional<Inactive> fill = {}) {
    state_->intersect(handle(node), handle(other), fill);
  }

  /// `intersect` and `unite` in one. It copies neither values nor which cells are interior; Field::assign copies those.
  void copy_topology(const Node<Axes>& node, const Node<Axes>& other) {
    state_->copy_topology(handle(node), handle(other));
  }

  /// Activates cell `floor(p / factor)` for each active cell `p` of `fine`. Throws UsageError if one is outside this
  /// layout.
  void coarsen(const Node<Axes>& node, const Node<Axes>& fine, const Extents<Axes>& factor) {
    state_->coarsen(handle(node), handle(fine), factor);
  }

  /// The same for a finer node of this tree, whose cells are matched as `convert_index` does.
  void coarsen(const Node<Axes>& node, const Node<Axes>& fine) { state_->coarsen(handle(node), handle(fine), {}); }

  /// Deactivates the cells of inner nodes that have no active leaf cell below them, and frees their blocks. What a
  /// field reads as never changes: a cell stays active unless it is all background or all interior.
  void prune() { state_->prune(); }

  /// Deactivates everything. The memory is kept for the next cells.
  void clear() { state_->clear(); }

  /// On CUDA a pool cannot grow during a launch. This gives each pointer, hash or dynamic node room for at least
  /// `bytes` of blocks in all, or for every block that the node can have if that is less. On the CPU it has no effect.
  /// Throws UsageError for a negative number, and MemoryError.
  void reserve(std::int64_t bytes) { state_->reserve(bytes); }

  /// All the memory of the tree, on the host and the GPU: its blocks, in use or free, and its cached block lists and
  /// neighbour tables.
  [[nodiscard]] std::int64_t bytes_held() const { return state_->bytes_held(); }

  /// Frees the storage now. A second call does nothing.
  void destroy() { state_->destroy(); }

 private:
  friend detail::Internals;
  explicit Tree(detail::TreeHandle handle) : state_(std::move(handle)) {}

  static const detail::NodeHandle& handle(const Node<Axes>& node) { return detail::Internals::of(node); }

  detail::Watched<detail::TreeHandle> state_;
};

}  // namespace lacuna
