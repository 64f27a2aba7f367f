#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <vector>

#include <lacuna/numerics/active_values.hpp>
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

namespace detail {

/// The row or column of each entry along one side of an element's matrix. Products are taken in 64 bits, so that no bad
/// node can wrap around into the matrix.
template <class Nodes>
std::vector<Int> entries_of_nodes(const Nodes& nodes, std::int64_t entries) {
  const std::int64_t each = entries / std::ssize(nodes);
  std::vector<Int> indices;
  for (const auto& given : nodes) {
    const Int node = var_of<int>(index_variable(given));
    for (std::int64_t k = 0; k < each; ++k)
      indices.push_back(each == 1 ? node : var_of<int>(index_variable(cast<std::int64_t>(node) * each + k)));
  }
  return indices;
}

}  // namespace detail

/// In a kernel: adds the whole matrix of one element, whose rows and columns belong to these nodes. Each list of nodes
/// is an Eigen vector, a container or a braced list, of integers.
///
/// Every node has the same number d of the matrix's rows, and node n stands for the unknowns d n to d n + d - 1. The
/// columns are alike. It is a UsageError unless d is a multiple of the builder's block size.
///
/// On the CPU, a builder that has been given elements sums its entries while a parallel loop runs. So assembly takes at
/// most twice the memory of the result and a few megabytes. The sums do not depend on the threads.
template <class Entry, class Derived, class RowNodes = std::initializer_list<Int>,
          class ColumnNodes = std::initializer_list<Int>>
void add_element(const MatrixBuilder<Entry>& builder, const RowNodes& row_nodes, const ColumnNodes& column_nodes,
                 const Eigen::MatrixBase<Derived>& matrix) {
  constexpr int size = detail::EntryTraits<Entry>::size;
  detail::expect_elements(detail::Internals::of(builder), {std::ssize(row_nodes), matrix.rows()},
                          {std::ssize(column_nodes), matrix.cols()});
  const auto& values = matrix.eval();
  const std::vector<Int> rows = detail::entries_of_nodes(row_nodes, matrix.rows() / size);
  const std::vector<Int> columns = detail::entries_of_nodes(column_nodes, matrix.cols() / size);
  for (Eigen::Index i = 0; i < std::ssize(rows); ++i) {
    for (Eigen::Index j = 0; j < std::ssize(columns); ++j) {
      if constexpr (size == 1) {
        add_entry(builder, rows[i], columns[j], values(i, j));
      } else {
        add_entry(builder, rows[i], columns[j], values.template block<size, size>(size * i, size * j));
      }
    }
  }
}

/// The same for a square matrix whose rows and columns have the same nodes.
template <class Entry, class Derived, class Nodes = std::initializer_list<Int>>
void add_element(const MatrixBuilder<Entry>& builder, const Nodes& nodes, const Eigen::MatrixBase<Derived>& matrix) {
  add_element(builder, nodes, nodes, matrix);
}

}  // namespace lacuna
