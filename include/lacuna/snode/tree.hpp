#pragma once

#include <cstdint>

#include <lacuna/snode/node.hpp>

namespace lacuna {

/// The storage of a finalized layout. It is freed when this object dies, after which its fields throw UsageError.
///
/// Coordinates are always those of the given node's own cells. Each function throws UsageError for a node of another
/// layout, for a destroyed tree, and inside a kernel. `activate` and the queries are safe from several threads;
/// `deactivate`, `clear` and `destroy` need the tree to themselves.
template <int Axes>
class Tree {
 public:
  /// Owns nothing, like a destroyed tree.
  Tree() = default;

  /// Activates the cell and the path to it. Its values stay what they read as before. Throws UsageError outside the
  /// layout, and MemoryError past the limit.
  void activate(const Node<Axes>& node, const Coordinates<Axes>& cell) { state_.activate(handle(node), cell); }

  /// Deactivates the cell and all below it, and resets their values. A dense cell is reset but stays active.
  ///
  /// With `Inactive::interior` they take their fields' second constant, at no cost in memory below a pointer. That
  /// activates the cell's parent, unless it already reads so. Throws UsageError outside the layout.
  void deactivate(const Node<Axes>& node, const Coordinates<Axes>& cell, Inactive fill = Inactive::background) {
    state_.deactivate(handle(node), cell, fill);
  }

  /// False outside the layout.
  [[nodiscard]] bool is_active(const Node<Axes>& node, const Coordinates<Axes>& cell) const {
    return state_.is_active(handle(node), cell);
  }

  [[nodiscard]] std::int64_t active_count(const Node<Axes>& node) const { return state_.active_count(handle(node)); }

  /// One more than the last position that was appended to or activated in a list of a dynamic node. A list is named by
  /// its coordinates on the other axes, and is empty outside the layout.
  [[nodiscard]] int length(const Node<Axes>& node, const Coordinates<Axes - 1>& list) const {
    return state_.length(handle(node), list);
  }

  /// Deactivates every cell of the list, and makes its length 0. Throws UsageError outside the layout.
  void clear_list(const Node<Axes>& node, const Coordinates<Axes - 1>& list) { state_.clear_list(handle(node), list); }

  /// Deactivates everything. The memory is kept for the next cells.
  void clear() { state_.clear(); }

  /// All the memory of the tree: its blocks, in use or free, and its cached block lists and neighbour tables.
  [[nodiscard]] std::int64_t bytes_held() const { return state_.bytes_held(); }

  /// Frees the storage now. Doing so twice is harmless.
  void destroy() { state_.destroy(); }

 private:
  friend detail::Internals;
  explicit Tree(detail::TreeHandle handle) : state_(std::move(handle)) {}

  static const detail::NodeHandle& handle(const Node<Axes>& node) { return detail::Internals::of(node); }

  detail::TreeHandle state_;
};

}  // namespace lacuna
