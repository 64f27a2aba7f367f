#pragma once

#include <algorithm>
#include <array>

#include <lacuna/runtime/trace/reference.hpp>
#include <lacuna/sparse/matrix_builder.hpp>

namespace lacuna {

/// In a kernel: adds `entry`, a number or a whole block, to the matrix at (row, column). The builder grows as needed,
/// and the order of its entries does not depend on the threads. A position outside the matrix is a KernelError.
template <class Entry>
void add_entry(const MatrixBuilder<Entry>& builder, const detail::Integer auto& row, const detail::Integer auto& column,
               const detail::Storable<Entry> auto& entry) {
  std::array<detail::Variable, 2 + detail::ElementTraits<Entry>::type.components> operands{
      detail::index_variable(row), detail::index_variable(column)};
  std::ranges::copy(detail::TracedElement<Entry>::components(entry), operands.begin() + 2);
  detail::record_append(detail::Internals::of(builder), operands);
}

}  // namespace lacuna
