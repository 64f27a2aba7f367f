#include "sparse/algebra/algebra.hpp"
#include "sparse/algebra/convert.hpp"
#include "sparse/assembly/assemble.hpp"

namespace lacuna::detail {

template <class T>
Buffer<std::int64_t> mark_fixed(const ContextState& context, int unknowns, std::span<const int> fixed,
                                std::span<const T> values) {
  Buffer<std::int64_t> marks(context.memory(), unknowns, "eliminating unknowns", Contents::zeros);
  for (std::int64_t k = 0; k < std::ssize(fixed); ++k) {
    const int unknown = fixed[k];
    if (unknown < 0 || unknown >= unknowns) fail("unknown {0} is outside a {1} x {1} matrix", unknown, unknowns);
    if (!values.empty() && marks[unknown] != 0 && values[marks[unknown] - 1] != values[k]) {
      fail("unknown {} is fixed to both {} and {}", unknown, values[marks[unknown] - 1], values[k]);
    }
    marks[unknown] = k + 1;
  }
  return marks;
}

template <class T>
Csr<T> with_slots(const Csr<T>& a, std::span<const int> rows, std::span<const int> columns) {
  std::vector<int> block_rows;
  std::vector<int> block_columns;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (a.find(rows[k], columns[k]) != nullptr) continue;
    block_rows.push_back(rows[k] / a.block);
    block_columns.push_back(columns[k] / a.block);
  }
  if (block_rows.empty()) return copy_values(a);
  const std::vector<T> zeros(a.area());
  const EntryRun run{block_rows.data(), block_columns.data(), zeros.data(), sizeof(int), 0, std::ssize(block_rows)};
  return add(a, assemble<T>(a.context, {{&run, 1}, a.pattern->rows(), a.pattern->columns(), a.block}), T{1});
}

template <class T>
Csr<T> eliminate(const Csr<T>& a, std::span<const int> fixed, std::span<const T> values, std::span<T> b) {
  const Buffer<std::int64_t> marks = mark_fixed(*a.context, a.rows(), fixed, values);
  const std::vector<T> kept(values.begin(), values.end());  // `values` may be part of `b`
  Csr<T> result = with_slots(a, fixed, fixed);
  a.context->parallel_for(a.rows(), a.pattern->grain(), [&](std::int64_t begin, std::int64_t end) {
    for (auto row = static_cast<int>(begin); row < end; ++row) {
      result.for_each_in_row(row, [&](int column, T& value) {
        if (marks[column] != 0 && !b.empty()) b[row] -= value * kept[marks[column] - 1];
        if (marks[column] != 0 || marks[row] != 0) value = row == column ? 1 : 0;
      });
      if (marks[row] != 0 && !b.empty()) b[row] = kept[marks[row] - 1];
    }
  });
  return result;
}

template Buffer<std::int64_t> mark_fixed(const ContextState&, int, std::span<const int>, std::span<const float>);
template Buffer<std::int64_t> mark_fixed(const ContextState&, int, std::span<const int>, std::span<const double>);
template Csr<float> with_slots(const Csr<float>&, std::span<const int>, std::span<const int>);
template Csr<double> with_slots(const Csr<double>&, std::span<const int>, std::span<const int>);
template Csr<float> eliminate(const Csr<float>&, std::span<const int>, std::span<const float>, std::span<float>);
template Csr<double> eliminate(const Csr<double>&, std::span<const int>, std::span<const double>, std::span<double>);

}  // namespace lacuna::detail
