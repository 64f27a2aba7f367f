// Norms, the diagonal and the test of symmetry.
#include "sparse/algebra/algebra.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {
namespace {

/// Dividing by the largest magnitude first keeps the squares from overflowing or vanishing.
template <class T>
double frobenius_norm(const Csr<T>& a) {
  const double unit =
      largest(*a.context, a.size(), vector_grain, [&](std::int64_t k) { return std::abs(a.values[k]); });
  if (unit == 0 || !std::isfinite(unit)) return unit;
  const auto squares = [&](std::int64_t begin, std::int64_t end) {
    double sum = 0;
    for (std::int64_t k = begin; k < end; ++k) sum += (a.values[k] / unit) * (a.values[k] / unit);
    return sum;
  };
  return unit * std::sqrt(reduce(*a.context, a.size(), vector_grain, 0.0, squares, std::plus()));
}

template <class T>
double infinity_norm(const Csr<T>& a) {
  return largest(*a.context, a.rows(), a.pattern->grain(), [&](std::int64_t row) {
    double sum = 0;
    a.for_each_in_row(static_cast<int>(row), [&](int /*column*/, T value) { sum += std::abs(value); });
    return sum;
  });
}

template <class T>
double one_norm(const Csr<T>& a) {
  Buffer<double> sums(a.context->memory(), a.columns(), "a norm", Contents::zeros);
  for_each_entry_by_column(*a.context, *a.pattern, [&](int /*row*/, std::int64_t slot) {
    for (int k = 0; k < a.area(); ++k)
      sums[a.pattern->indices()[slot] * a.block + k / a.block] += std::abs(a.at(slot)[k]);
  });
  return largest(*a.context, sums.size(), vector_grain, [&](std::int64_t column) { return sums[column]; });
}

}  // namespace

template <class T>
double norm(const Csr<T>& a, Norm kind) {
  switch (kind) {
    case Norm::frobenius: return frobenius_norm(a);
    case Norm::one: return one_norm(a);
    case Norm::infinity: return infinity_norm(a);
  }
  fail("{} is not a Norm", static_cast<int>(kind));
}

template <class T>
void copy_diagonal(const Csr<T>& a, T* diagonal) {
  a.context->parallel_for(std::min(a.rows(), a.columns()), vector_grain, [&](std::int64_t begin, std::int64_t end) {
    for (auto i = static_cast<int>(begin); i < end; ++i) diagonal[i] = a.coeff(i, i);
  });
}

template <class T>
bool is_symmetric(const Csr<T>& a) {
  const auto differs_from_column = [&](std::int64_t index) {
    const auto row = static_cast<int>(index);
    bool differs = false;
    a.for_each_in_row(row, [&](int column, T value) { differs |= column != row && value != a.coeff(column, row); });
    return differs;
  };
  return a.rows() == a.columns() &&
         find_first(*a.context, a.rows(), a.pattern->grain(), differs_from_column) == a.rows();
}

template void copy_diagonal(const Csr<float>&, float*);
template void copy_diagonal(const Csr<double>&, double*);
template bool is_symmetric(const Csr<float>&);
template bool is_symmetric(const Csr<double>&);
template double norm(const Csr<float>&, Norm);
template double norm(const Csr<double>&, Norm);

}  // namespace lacuna::detail
