// The Hessians of single elements, as a term keeps them: in an array with a row for each block.
#pragma once

#include <cmath>
#include <functional>

#include <lacuna/runtime/trace/var.hpp>

#include "numerics/energy/connectivity.hpp"

namespace lacuna::detail::energy {

inline int node_size(const ArrayHandle& blocks) {
  return static_cast<int>(std::lround(std::sqrt(blocks.get().element().components)));
}

/// Calls `visit(block, its first row, its first column)`.
void for_each_block(const Connectivity& elements, int size, const auto& visit) {
  for (int j = 0; j < elements.corners(); ++j) {
    for (int i = 0; i <= j; ++i) visit(elements.block_of(i, j), i * size, j * size);
  }
}

/// In a kernel. `entry` takes a row and a column of the whole symmetric matrix.
void store_hessian(const Connectivity& elements, const ArrayHandle& blocks, const Int& element,
                   const std::function<Variable(int, int)>& entry);

/// Replaces each by the nearest positive semi-definite matrix. The two arrays may be one.
template <class T>
void project_hessians(const Connectivity& elements, const ArrayHandle& source, const ArrayHandle& target);

/// The same in the host's memory, by a method that needs loops over local arrays, and several times fewer operations.
template <class T>
void project_on_host(const Connectivity& elements, const ArrayHandle& source, const ArrayHandle& target);

}  // namespace lacuna::detail::energy
