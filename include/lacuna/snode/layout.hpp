#pragma once

#include <lacuna/snode/tree.hpp>

namespace lacuna {

template <int Axes>
struct LayoutOptions {
  /// The lowest coordinates of the finest cells under each child of the root. A coarser node's origin is this one
  /// divided by the number of finest cells that each of its cells spans, rounded down.
  Coordinates<Axes> origin{};
};

/// Describes how a grid with 1 to 4 axes is stored: grow nodes from `root()`, place fields on them, then `finalize`.
/// Build it on one thread. The nodes, fields and tree do not need this object to stay alive.
template <int Axes>
class Layout {
  static_assert(Axes >= 1 && Axes <= detail::max_axes, "Lacuna supports 1 to 4 axes");

 public:
  explicit Layout(const LayoutOptions<Axes>& options = {}) : root_(detail::NodeHandle::new_root(options.origin)) {}
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;
  Layout(Layout&&) noexcept = default;
  Layout& operator=(Layout&&) noexcept = default;

  /// One cell, always active, that spans the whole grid.
  [[nodiscard]] Node<Axes> root() const { return detail::Internals::make<Node<Axes>>(root_); }

  /// Fixes the layout and creates its storage. Throws UsageError the second time, and MemoryError past the limit.
  [[nodiscard]] Tree<Axes> finalize(Context& context) {
    return detail::Internals::make<Tree<Axes>>(detail::TreeHandle(root_, context));
  }

 private:
  detail::NodeHandle root_;
};

}  // namespace lacuna
