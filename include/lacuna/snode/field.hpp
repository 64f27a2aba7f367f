#pragma once

#include <optional>
#include <span>
#include <string>

#include <lacuna/core/coordinates.hpp>
#include <lacuna/core/element.hpp>
#include <lacuna/snode/handles.hpp>

namespace lacuna {

template <Element T>
struct FieldOptions {
  /// What an inactive cell, or one outside the layout, reads as.
  T background = detail::ElementTraits<T>::zero();
  /// A second constant, for the inside of a level set. See Tree::deactivate.
  std::optional<T> interior{};
  Storage storage = Storage::separate;
  /// Gives the field a gradient and a tangent: further fields on the same node. The elements must hold floats.
  bool differentiable = false;
  /// With tangents, a differentiable field takes four times the memory. Without them it takes twice the memory, and can
  /// be differentiated only by a Tape.
  bool tangents = true;
};

template <int Axes>
class Node;
template <class T, int Axes>
class FieldExpression;

/// One value for each cell of a node. Node::place makes one, and it works once the layout is finalized.
///
/// This is a handle: a copy is an alias and `=` rebinds. Using it after its tree is destroyed throws UsageError.
/// The host functions cannot be called from inside a kernel. Threads may read and write different cells at once.
template <Element T, int Axes>
class Field {
  using Traits = detail::ElementTraits<T>;

 public:
  /// A handle to nothing. Using it throws UsageError.
  Field() = default;

  [[nodiscard]] const std::string& name() const { return state_->name(); }
  /// The node that the field was placed on.
  [[nodiscard]] Node<Axes> node() const { return detail::Internals::make<Node<Axes>>(state_->node()); }
  [[nodiscard]] T background() const { return constant(Inactive::background); }
  /// The second constant, or the background if the field has none.
  [[nodiscard]] T interior() const { return constant(Inactive::interior); }

  /// Whether the field was placed with `{.differentiable = true}`.
  [[nodiscard]] bool is_differentiable() const { return state_->is_differentiable(); }
  /// Like Array::grad and Array::tangent. Both share this field's node, and so are zero at its inactive cells.
  [[nodiscard]] Field grad() const { return Field(state_->gradient()); }
  [[nodiscard]] Field tangent() const { return Field(state_->tangent()); }

  /// Activates nothing.
  [[nodiscard]] T read(const Coordinates<Axes>& cell) const {
    T value;
    state_->read(cell, Traits::data(value));
    return value;
  }

  /// Activates the cell and the path to it. Throws UsageError outside the layout, and MemoryError past the limit.
  void write(const Coordinates<Axes>& cell, const T& value) const { state_->write(cell, Traits::data(value)); }

  /// For a field of a dynamic node: adds a cell to the end of the list with these coordinates on the other axes, writes
  /// the value there and returns its position. Throws UsageError if the list is full.
  int append(const Coordinates<Axes - 1>& list, const T& value) const {
    return state_->append(list, Traits::data(value));
  }

  // The operations from here to `write_cells` run in parallel, and no other thread may use the tree while one writes. A
  // UsageError leaves the tree unchanged. After a MemoryError the tree is valid, but may have only some of the changes.

  /// Writes the value to every active cell.
  void fill(const T& value) const { state_->fill(Traits::data(value)); }

  /// Copies a field of any layout. The active cells of `source` are activated here, and nothing is deactivated. Then
  /// each active cell takes the value that `source` reads as at its coordinates, and each inactive cell becomes
  /// interior or background as it is in `source`.
  ///
  /// Throws UsageError if the contexts differ, if an active or interior cell of `source` is outside this layout, or if
  /// `source` has interior cells and this field has no interior constant.
  void assign(const Field& source) const { state_->assign(*source.state_); }

  /// Activates the active cells of the expression's fields here, and then sets each active cell to the expression's
  /// value there. A cell outside this layout is a KernelError.
  void assign(const FieldExpression<T, Axes>& values) const { values.store_in(*this); }

  /// A copy in a tree of its own, which has the same nodes and no other field, and lasts as long as any handle to the
  /// copy. It has the same name, options and active cells.
  [[nodiscard]] Field clone() const { return Field(state_->clone(detail::layout_of<T>())); }

  /// `read` or `write` for each cell of the box, with the last axis running fastest in `values`. Throws UsageError
  /// unless there is one value for each cell.
  void read_box(const Box<Axes>& box, std::span<T> values) const {
    state_->read_box(box.begin, box.end, {values.data(), values.size(), sizeof(T)});
  }

  void write_box(const Box<Axes>& box, std::span<const T> values) const {
    state_->write_box(box.begin, box.end, {values.data(), values.size(), sizeof(T)});
  }

  /// `read` or `write` for each cell of the list. A cell that is written twice keeps the later value. Throws UsageError
  /// unless there is one value for each cell.
  void read_cells(std::span<const Coordinates<Axes>> cells, std::span<T> values) const {
    state_->read_cells(list_of(cells), {values.data(), values.size(), sizeof(T)});
  }

  void write_cells(std::span<const Coordinates<Axes>> cells, std::span<const T> values) const {
    state_->write_cells(list_of(cells), {values.data(), values.size(), sizeof(T)});
  }

  /// In a kernel: the cell at an `Index`, or at one integer for each axis.
  template <class Index>
  decltype(auto) operator[](const Index& index) const {
    return detail::Access<T>::template at<Axes>(*state_, index);
  }

  template <class... Index>
  decltype(auto) operator()(const Index&... index) const {
    return detail::Access<T>::template at<Axes>(*state_, index...);
  }

 private:
  friend detail::Internals;
  explicit Field(detail::FieldHandle handle) : state_(std::move(handle)) {}

  [[nodiscard]] T constant(Inactive which) const {
    T value;
    state_->constant(which, Traits::data(value));
    return value;
  }

  static detail::CellList list_of(std::span<const Coordinates<Axes>> cells) {
    static_assert(sizeof(Coordinates<Axes>) == Axes * sizeof(int));
    return {reinterpret_cast<const int*>(cells.data()), cells.size()};
  }

  detail::Watched<detail::FieldHandle> state_;
};

/// Writes 0, 1, 2, ... to the active cells of `numbers`, block by block, and returns how many there are. The order
/// depends only on which cells are active. Throws UsageError if the count does not fit an `int`.
template <int Axes>
int number_cells(const Field<int, Axes>& numbers) {
  return detail::number_cells(detail::Internals::of(numbers));
}

}  // namespace lacuna
