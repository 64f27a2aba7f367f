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

  /// Adds a value to every cell. Fields of one node share its activity. The name appears in error messages.
  template <Element T>
  [[nodiscard]] Field<T, Axes> place(std::string name, const FieldOptions<T>& options = {}) const {
    using Traits = detail::ElementTraits<T>;
    const void* interior = options.interior ? Traits::data(*options.interior) : nullptr;
    return detail::Internals::make<Field<T, Axes>>(
        state_.place(std::move(name), Traits::type, Traits::data(options.background), interior));
  }

 private:
  friend detail::Internals;
  explicit Node(detail::NodeHandle handle) : state_(std::move(handle)) {}

  [[nodiscard]] Node child(detail::NodeKind kind, const Extents<Axes>& extents) const {
    return Node(state_.add_child(kind, extents));
  }

  detail::NodeHandle state_;
};

}  // namespace lacuna
