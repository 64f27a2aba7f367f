// Matrix times dense vectors.
#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail {
namespace {

/// Adding in groups of four hides the latency of addition, and a short row pays nothing for it.
template <class T>
T dot_row(const int* columns, const T* values, std::int64_t length, const T* x) {
  const auto term = [=](std::int64_t k) { return values[k] * x[columns[k]]; };
  T sum = 0;
  std::int64_t k = 0;
  for (; k + 4 <= length; k += 4) sum += (term(k) + term(k + 1)) + (term(k + 2) + term(k + 3));
  if ((length & 2) != 0) sum += term(k) + term(k + 1);
  if ((length & 1) != 0) sum += term(length - 1);
  return sum;
}

template <int N, class T>
void multiply_block_row(const int* columns, const T* blocks, std::int64_t length, const T* x, T* y) {
  std::array<T, N> sums{};
  for (std::int64_t k = 0; k < length; ++k) {
    const T* block = blocks + k * N * N;
    const T* part = x + columns[k] * N;
    for (int i = 0; i < N; ++i) {
      T sum = block[i] * part[0];
      for (int j = 1; j < N; ++j) sum += block[i + j * N] * part[j];
      sums[i] += sum;
    }
  }
  std::ranges::copy(sums, y);
}

template <int N, class T>
void multiply_stretch(const Csr<T>& a, std::int64_t begin, std::int64_t end, const T* x, T* y) {
  const std::int64_t* offsets = a.pattern->offsets();
  for (std::int64_t row = begin; row < end; ++row) {
    const int* columns = a.pattern->indices() + offsets[row];
    const T* values = a.values.get() + offsets[row] * N * N;
    if constexpr (N == 1) {
      y[row] = dot_row(columns, values, offsets[row + 1] - offsets[row], x);
    } else {
      multiply_block_row<N>(columns, values, offsets[row + 1] - offsets[row], x, y + row * N);
    }
  }
}

template <int N, class T>
void multiply_plain(const Csr<T>& a, Columns<const T> x, Columns<T> y) {
  // A stretch of rows stays in cache while it meets every vector.
  const std::int64_t stretch = divide_up(a.pattern->grain(), N * N);
  a.context->parallel_for(a.pattern->rows(), stretch, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; row += stretch) {
      for (std::int64_t k = 0; k < x.count; ++k) multiply_stretch<N>(a, row, std::min(row + stretch, end), x[k], y[k]);
    }
  });
}

template <int N, class T>
void multiply_transposed(const Csr<T>& a, const T* x, T* y) {
  std::fill_n(y, a.columns(), T{0});
  const int* columns = a.pattern->indices();
  const T* blocks = a.values.get();
  for_each_entry_by_column(*a.context, *a.pattern, [=](int row, std::int64_t slot) {
    for (int j = 0; j < N; ++j) {
      for (int i = 0; i < N; ++i) y[columns[slot] * N + j] += blocks[(slot * N + j) * N + i] * x[row * N + i];
    }
  });
}

}  // namespace

template <class T>
void multiply(const Csr<T>& a, Side side, Columns<const T> x, Columns<T> y) {
  with_constant_block(a.block, [&](auto size) {
    if (side == Side::plain) return multiply_plain<size>(a, x, y);
    for (std::int64_t k = 0; k < x.count; ++k) multiply_transposed<size>(a, x[k], y[k]);
  });
}

template <class T>
void multiply_rows(const Csr<T>& a, std::int64_t begin, std::int64_t end, const T* x, T* y) {
  with_constant_block(a.block, [&](auto size) { multiply_stretch<size>(a, begin, end, x, y); });
}

template void multiply_rows(const Csr<float>&, std::int64_t, std::int64_t, const float*, float*);
template void multiply_rows(const Csr<double>&, std::int64_t, std::int64_t, const double*, double*);
template void multiply(const Csr<float>&, Side, Columns<const float>, Columns<float>);
template void multiply(const Csr<double>&, Side, Columns<const double>, Columns<double>);

}  // namespace lacuna::detail
