#pragma once

#include "codegen/lower/task_builder.hpp"

namespace lacuna::detail::passes {

/// Where a container's cells are: its chunk, and the index of its first cell in each plane there.
struct ContainerPlace {
  Expression chunk;
  Expression first_cell;
};

/// The number of the container that lies `step` containers from an entry of the swept list.
inline Expression container_number(TaskBuilder& code, Expression entry, const Cell& step) {
  const Expression address =
      step == Cell{}
          ? code.input({Input::Kind::containers})
                .element(entry, sizeof(Container))
                .plus_bytes(offsetof(Container, number))
          : code.input({.kind = Input::Kind::neighbors, .step = step}).element(entry, sizeof(ContainerNumber));
  return address.invariant_read(Type::u32).as(Type::i64);
}

inline ContainerPlace find_container(TaskBuilder& code, Expression entry, const Cell& step) {
  const Structure& structure = code.signature.structure(code.task.swept);
  const NodeInfo& node = code.signature.node(code.task.swept);
  const Expression number = container_number(code, entry, step);
  const std::int64_t containers_a_chunk = (node.block_cells / node.container_cells)
                                          << structure.pools[node.pool].chunk_shift;
  const Expression table = code.chunk_table(code.signature[code.task.swept].tree, node.pool);
  return {table.element(number / containers_a_chunk, 8).invariant_read(Type::address),
          number % containers_a_chunk * node.container_cells};
}

}  // namespace lacuna::detail::passes
