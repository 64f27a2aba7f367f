#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail {

template <class T>
void set_to_outer_product(const Csr<T>& a, T factor, const T* y, const T* x, int count) {
  with_constant_block(a.block, [&](auto block) {
    for_each_row(*a.context, *a.pattern, [&](int row) {
      const T* const left = y + std::int64_t{row} * block * count;
      for (const std::int64_t slot : a.pattern->slots(row)) {
        const T* const right = x + std::int64_t{a.pattern->indices()[slot]} * block * count;
        for (int k = 0; k < block * block; ++k) {
          T sum = 0;
          for (int c = 0; c < count; ++c) sum += left[k % block * count + c] * right[k / block * count + c];
          a.at(slot)[k] = factor * sum;
        }
      }
    });
  });
}

/// Positions that come by rows or by columns go through each row from left to right, so the slot after a row's last one
/// is tried before a search.
template <class T>
void look_up(const Csr<T>& a, const int* rows, const int* columns, std::int64_t count, T* values) {
  constexpr std::int64_t grain = 1 << 15;
  const std::int64_t* const offsets = a.pattern->offsets();
  const int* const indices = a.pattern->indices();
  a.context->parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    if (a.block > 1) {
      for (std::int64_t k = begin; k < end; ++k) values[k] = a.coeff(rows[k], columns[k]);
      return;
    }
    std::array<std::int64_t, 4096> guesses{};
    for (std::int64_t k = begin; k < end; ++k) {
      const int row = rows[k];
      std::int64_t& guess = guesses[row % guesses.size()];
      const bool is_right = guess >= offsets[row] && guess < offsets[row + 1] && indices[guess] == columns[k];
      const std::int64_t slot = is_right ? guess : a.pattern->find(row, columns[k]);
      values[k] = slot < 0 ? T{0} : a.values[slot];
      guess = slot + 1;
    }
  });
}

template void set_to_outer_product(const Csr<float>&, float, const float*, const float*, int);
template void set_to_outer_product(const Csr<double>&, double, const double*, const double*, int);
template void look_up(const Csr<float>&, const int*, const int*, std::int64_t, float*);
template void look_up(const Csr<double>&, const int*, const int*, std::int64_t, double*);

}  // namespace lacuna::detail
