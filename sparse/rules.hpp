// The derivatives of the operations on matrices.
#pragma once

#include <optional>

#include "core/entry_log.hpp"
#include "sparse/matrix_shape.hpp"

namespace lacuna::detail {

constexpr Side other_side(Side side) { return side == Side::plain ? Side::transposed : Side::plain; }

/// The matrix itself, or a copy if it borrows.
template <class T>
SparseMatrix<T> kept(const SparseMatrix<T>& matrix);

/// Lets a checkpoint see that a step uses the same matrix when it runs again.
template <class T>
void note_operand(const SparseMatrix<T>& matrix);

/// Like `note_operand`, for numbers of the host that go into a matrix.
template <class T>
void note_numbers(std::span<const T> numbers) {
  if (is_repeating()) active_differentiation()->note_arguments(std::as_bytes(numbers));
}

/// What is needed to differentiate with respect to a matrix that is not a constant.
template <class T>
struct Varying {
  /// Nothing for a constant.
  static std::optional<Varying> of(const SparseMatrix<T>& matrix);

  /// The partial derivative, with respect to A, of `factor` A x or of `factor` A^T x.
  [[nodiscard]] Partial in_product(T factor, Side side, const ArrayHandle& x) const;

  std::shared_ptr<ArrayState> token;
  MatrixShape<T> shape;
};

/// For the x that solves r(x) = b - A x = 0. `residual` gives the derivative of r at a fixed x, and `inverse` has the
/// maps of A^-1. Going backward, all the inputs then share one solve.
void note_solution(std::string_view operation, const ArrayHandle& x, std::vector<Partial> residual, Partial inverse,
                   std::function<void()> probe = {});

/// Each takes the result of an operation and then its operands, and tells whatever is differentiating.
template <class T>
struct MatrixRules {
  using Matrix = SparseMatrix<T>;

  static Matrix built(Matrix result, EntryLog& log);
  /// The arrays are packed.
  static Matrix from_triplets(Matrix result, const ArrayHandle& rows, const ArrayHandle& columns,
                              const ArrayHandle& values);

  /// `factor` a + `other_factor` b, with any block sizes. `b` may be absent.
  static Matrix combination(Matrix result, T factor, const Matrix& a, T other_factor = 0, const Matrix& b = {});
  static Matrix transpose(Matrix result, const Matrix& a);
  static Matrix elementwise_product(Matrix result, const Matrix& a, const Matrix& b);
  static Matrix product(Matrix result, const Matrix& a, const Matrix& b);
  static Matrix with_coefficient(Matrix result, const Matrix& a, int row, int column);
  static Matrix eliminated(Matrix result, const Matrix& a, std::span<const int> fixed);

  static ArrayHandle diagonal(ArrayHandle result, const Matrix& a);
  static ArrayHandle times(ArrayHandle result, const Matrix& a, Side side, const ArrayHandle& x);
  static ArrayHandle eliminated(ArrayHandle result, const Matrix& a, std::span<const int> fixed,
                                std::span<const T> values, const ArrayHandle& b);
};

}  // namespace lacuna::detail
