#include "distributed/solve/own_cells.hpp"

#include <lacuna/core/array.hpp>
#include <lacuna/runtime/trace/reference.hpp>

#include "core/fail.hpp"
#include "core/recorder.hpp"
#include "snode/bulk/cell_lists.hpp"
#include "tape/for_numerics.hpp"

namespace lacuna::detail::distributed {
namespace {

using RowVisitor = std::function<void(const ErasedElement& row, const ErasedElement& cell)>;

void for_each_row(const ArrayHandle& rows, const FieldHandle& field, std::span<const int> coordinates,
                  const RowVisitor& visit) {
  const int axes = field.tree()->structure().axes;
  const Array<int> cells(field.tree()->context()->owner(), coordinates);
  for_each_element({rows.shared()}, "ClusterSolver's rows", [&](Variables row) {
    std::vector<Variable> cell(axes);
    for (int axis = 0; axis < axes; ++axis) {
      const Int coordinate = cells[var_of<int>(row[0]) * axes + axis];
      cell[axis] = Internals::of(coordinate);
    }
    visit(ErasedElement({rows.shared()}, row), ErasedElement({{}, field.tree(), field.index}, cell));
  });
}

}  // namespace

std::vector<int> own_cells(const FieldHandle& field, std::string_view operation) {
  TreeStorage& tree = *field.tree();
  const int node = field.node().index;
  std::vector<int> coordinates;
  tree.distribution()->run({operation, TreeCall::Kind::reads_own_cells, node}, [&] {
    list_active_cells(tree, node, [&](std::size_t count) {
      coordinates.resize(count * tree.structure().axes);
      return coordinates.data();
    });
  });
  return coordinates;
}

void write_own_cells(const FieldHandle& field, CellList cells, HostElements<const void> values,
                     std::string_view operation) {
  // Going backward, a tape erases the gradient where the host wrote, and needs that to be the same place on all ranks.
  if (is_differentiating()) field.fill(Packet(values.bytes).data());
  const Unrecorded unrecorded;
  field.tree()->distribution()->run(
      {.name = operation, .kind = TreeCall::Kind::keeps_ghosts, .node = field.node().index, .field = field.index},
      [&] { field.write_cells(cells, values); });
}

void require_whole_gradient(const FieldHandle& field) {
  if (!has_gradient(field) || field.tree()->distribution() != nullptr) return;
  fail("the gradient of field '{}' by a distributed solve would be only this rank's part; distribute its tree",
       field.name());
}

ArrayHandle gather_rows(const FieldHandle& field, std::span<const int> coordinates) {
  const Structure& structure = field.tree()->structure();
  const std::array extents{to_int(std::ssize(coordinates) / structure.axes)};
  const Member member{structure.fields[field.index].element};
  ArrayHandle rows(field.tree()->context()->owner(), {member.type.bytes(), {&member, 1}}, extents,
                   {.differentiable = has_gradient(field)});
  for_each_row(rows, field, coordinates,
               [](const ErasedElement& row, const ErasedElement& cell) { row.set(cell.floats()); });
  return rows;
}

void scatter_rows(const ArrayHandle& rows, const FieldHandle& field, std::span<const int> coordinates) {
  for_each_row(rows, field, coordinates,
               [](const ErasedElement& row, const ErasedElement& cell) { cell.set(row.floats()); });
}

}  // namespace lacuna::detail::distributed
