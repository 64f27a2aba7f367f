// Sparse matrices whose blocks need not be square. A prolongator has such blocks: in elasticity, a node has three
// unknowns and an aggregate has six.
#pragma once

#include <array>
#include <cmath>
#include <numeric>

#include <lacuna/solvers/algebraic_multigrid.hpp>

#include "sparse/storage/csr.hpp"

namespace lacuna::detail::amg {

inline constexpr int widest_block = NearNullSpace::most_vectors;
inline constexpr std::string_view purpose = "algebraic multigrid";

/// Room for any block.
using Block = std::array<double, widest_block * widest_block>;

/// A list of dense blocks of one shape, each in column-major order.
template <class T>
class Blocks {
 public:
  Blocks() = default;
  Blocks(const ContextState& context, std::int64_t count, int height, int width,
         Contents contents = Contents::undefined)
      : height_(height),
        width_(width),
        numbers_(context.memory(), count * height * width + padding, purpose, contents) {
    std::fill_n(numbers_.end() - padding, padding, T{0});
  }

  [[nodiscard]] int height() const { return height_; }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int area() const { return height_ * width_; }
  T* operator[](std::int64_t index) { return numbers_.data() + index * area(); }
  const T* operator[](std::int64_t index) const { return numbers_.data() + index * area(); }

 private:
  /// Lets a vector instruction read past the last column.
  static constexpr int padding = 4;

  int height_ = 0;
  int width_ = 0;
  Buffer<T> numbers_;
};

template <class T>
struct BlockMatrix {
  std::shared_ptr<const Pattern> pattern;
  Blocks<T> blocks;  ///< One for each slot of the pattern.

  [[nodiscard]] int nodes() const { return pattern->rows(); }
  [[nodiscard]] std::int64_t rows() const { return std::int64_t{nodes()} * blocks.height(); }
  [[nodiscard]] std::int64_t size() const { return pattern->size() * blocks.area(); }
};

template <int N>
inline constexpr std::integral_constant<int, N> constant{};

/// Calls `body(unknowns, modes)` with the sizes of a node and of an aggregate. The usual ones are constants, so that
/// loops over a block unroll.
template <class Body>
void with_block_sizes(int unknowns, int modes, const Body& body) {
  if (unknowns == 1 && modes == 1) return body(constant<1>, constant<1>);
  if (unknowns == 2 && modes == 2) return body(constant<2>, constant<2>);
  if (unknowns == 2 && modes == 3) return body(constant<2>, constant<3>);
  if (unknowns == 3 && modes == 3) return body(constant<3>, constant<3>);
  if (unknowns == 3 && modes == 6) return body(constant<3>, constant<6>);
  if (unknowns == 6 && modes == 6) return body(constant<6>, constant<6>);
  body(unknowns, modes);
}

/// sum += a b, where `a` is height x depth and `b` is depth x width.
void add_product(auto height, auto depth, auto width, const double* __restrict a, const double* __restrict b,
                 double* __restrict sum) {
  for (int j = 0; j < width; ++j) {
    for (int i = 0; i < height; ++i) {
      double entry = sum[i + j * height];
      for (int k = 0; k < depth; ++k) entry += a[i + k * height] * b[k + j * depth];
      sum[i + j * height] = entry;
    }
  }
}

/// result = a b
void set_product(auto height, auto depth, auto width, const double* a, const double* b, double* result) {
  std::fill_n(result, height * width, 0.0);
  add_product(height, depth, width, a, b, result);
}

template <class T>
void transpose_block(auto height, auto width, const T* block, T* result) {
  for (int j = 0; j < width; ++j) {
    for (int i = 0; i < height; ++i) result[j + i * width] = block[i + j * height];
  }
}

/// The Frobenius norm.
inline double norm_of_block(int area, const double* block) {
  return std::sqrt(std::inner_product(block, block + area, block, 0.0));
}

template <class T>
BlockMatrix<T> transposed(ContextState& context, const BlockMatrix<T>& a);

/// A cycle's speed is that of reading its matrices, and their rounding costs it no iterations.
BlockMatrix<float> rounded(ContextState& context, const BlockMatrix<double>& a);

/// The same matrix in single numbers.
Csr<double> to_csr(const std::shared_ptr<ContextState>& context, const BlockMatrix<double>& a);

/// Some rows of y = A x, on this thread. `begin` and `end` count rows of blocks.
void multiply_block_rows(const BlockMatrix<float>& a, std::int64_t begin, std::int64_t end, const double* x, double* y);

}  // namespace lacuna::detail::amg
