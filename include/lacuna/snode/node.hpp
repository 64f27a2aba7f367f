#pragma once

#include <string>

#include <lacuna/snode/field.hpp>

namespace lacuna {

/// One level of a layout. A child divides each cell of its parent into a block of `extents` smaller cells, so a node's
/// extent is the product of those from the root down to it. A node may have several children.
///
/// Each function throws UsageError if the layout is finalized, if an extent is not positive, or if the coordinates
/// would not fit an `int`.
template <int Axes>
class Node {
 public:
  /// A handle to nothing. Using it throws UsageError.
  Node() = default;

  /// Cells that are active whenever the parent's cell is.
  [[nodiscard]] Node dense(const Extents<Axes>& extents) const { return child(detail::NodeKind::dense, extents); }

  /// Cells whose contents take memory only while they are active.
  [[nodiscard]] Node pointer(const Extents<Axes>& extents) const { return child(detail::NodeKind::pointer, extents); }

  /// Cells stored like dense ones, each with a bit that says whether it is active.
  [[nodiscard]] Node bitmasked(const Extents<Axes>& extents) const {
    return child(detail::NodeKind::bitmasked, extents);
  }

  /// Like `pointer`, but with no bounds: the cells below it may have any `int` coordinates, except that a block which
  /// would stick out of that range does not exist. Only the root can have such a child, and the origin does not apply.
  [[nodiscard]] Node hash() const { return child(detail::NodeKind::hash, 1); }

  /// A list of up to `capacity` cells for each cell of this node. A list takes memory as it grows, and runs along the
  /// last axis from 0, so no node above may divide that axis. A dynamic node can have no children.
  ///
  /// Activating a cell past a list's end makes it the list's last cell. The cells that were skipped stay inactive.
  [[nodiscard]] Node dynamic(int capacity) const { return Node(state_->add_list(capacity)); }

  /// Adds a value to every cell. Fields of one node share its activity. The name appears in error messages.
  template <Element T>
  [[nodiscard]] Field<T, Axes> place(const std::string& name, const FieldOptions<T>& options = {}) const {
    using Traits = detail::ElementTraits<T>;
    const void* interior = options.interior ? Traits::data(*options.interior) : nullptr;
    const void* background = Traits::data(options.background);
    constexpr detail::ElementLayout element = detail::layout_of<T>();
    return detail::Internals::make<Field<T, Axes>>(
        options.differentiable
            ? state_->place_differentiable(name, element, options.storage, background, interior, options.tangents)
            : state_->place(name, element, options.storage, background, interior));
  }

 private:
  friend detail::Internals;
  explicit Node(detail::NodeHandle handle) : state_(std::move(handle)) {}

  [[nodiscard]] Node child(detail::NodeKind kind, const Extents<Axes>& extents) const {
    return Node(state_->add_child(kind, extents));
  }

  detail::Watched<detail::NodeHandle> state_;
};

/// The cell of `to` that contains the given cell of `from`. If `to` is finer, the first cell of `to` inside the given
/// cell. Throws UsageError unless both nodes belong to one live tree, and the cells of one are made of whole cells of
/// the other.
template <int Axes>
[[nodiscard]] Coordinates<Axes> convert_index(const Node<Axes>& from, const Node<Axes>& to,
                                              std::type_identity_t<Coordinates<Axes>> cell) {
  detail::Internals::of(from).convert(cell, detail::Internals::of(to));
  return cell;
}

}  // namespace lacuna
