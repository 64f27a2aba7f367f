#pragma once

#include <iosfwd>
#include <memory>
#include <span>
#include <vector>

#include <lacuna/core/array.hpp>
#include <lacuna/sparse/operands.hpp>

namespace lacuna {

namespace detail {
template <class T>
class MatrixState;
}

enum class Norm {
  frobenius,
  one,       ///< The largest sum of magnitudes in a column.
  infinity,  ///< The largest sum of magnitudes in a row.
};

/// A matrix of `float` or `double` in compressed rows, whose entries are single numbers (CSR) or square blocks of
/// size 2, 3, 4 or 6 (block CSR). Rows and columns count numbers unless a function says that they count blocks.
///
/// This is a value: a copy is cheap, and changing one never changes another. Stored zeros stay stored. Every result
/// has the same bits with any number of threads. Mismatched shapes or contexts and indices out of range throw
/// UsageError. Threads may share a matrix as they would a `std::vector`.
///
/// In a CUDA context the work is done on the GPU, which takes a matrix of up to 2 billion stored numbers. A function
/// that shows entries to the host copies them there, once for each version of the matrix.
template <detail::Real T>
class LACUNA_EXPORT SparseMatrix {
 public:
  using Triplets = std::span<const Eigen::Triplet<T>>;

  /// No matrix. Using it throws UsageError.
  SparseMatrix() = default;

  [[nodiscard]] static SparseMatrix identity(Context& context, int size);

  /// Entries may come in any order. Those at one position are summed in the order given.
  [[nodiscard]] static SparseMatrix from_triplets(Context& context, int rows, int columns, Triplets triplets) {
    return from_entries(context, rows, columns, detail::entry_run(triplets));
  }
  [[nodiscard]] static SparseMatrix from_triplets(Context& context, int rows, int columns,
                                                  const Array<int>& row_indices, const Array<int>& column_indices,
                                                  const Array<T>& values);
  /// The same for a row, a column and a value after one another: as 3-vectors, as the rows of a table, or as a plain
  /// list. Throws UsageError unless each index is a whole number that T can tell from its neighbors.
  template <class E, int Axes>
    requires detail::PackedTriplets<E, Axes, T>
  [[nodiscard]] static SparseMatrix from_triplets(Context& context, int rows, int columns,
                                                  const Array<E, Axes>& triplets) {
    const TripletArrays parts = unpack_triplets(detail::Internals::of(triplets));
    return from_triplets(context, rows, columns, parts.rows, parts.columns, parts.values);
  }

  /// The square matrix with all the numbers of the array on its diagonal.
  template <class E, int Axes>
    requires detail::NumberOrVector<E, T>
  [[nodiscard]] static SparseMatrix from_diagonal(Context& context, const Array<E, Axes>& diagonal) {
    return diagonal_from(context, detail::Internals::of(diagonal));
  }

  template <class Derived>
  [[nodiscard]] static SparseMatrix from_eigen(Context& context, const Eigen::SparseMatrixBase<Derived>& matrix);

  /// A matrix over the caller's memory, laid out as `row_offsets`, `column_indices` and `values` describe. The indices
  /// and values are not copied and never written. They must outlive the matrix and its copies, and only the values may
  /// change meanwhile. Results and solvers keep no reference to the caller's memory. In a CUDA context all three spans
  /// are device memory, and the indices are copied.
  [[nodiscard]] static SparseMatrix borrow(Context& context, int rows, int columns,
                                           std::span<const std::int64_t> row_offsets,
                                           std::span<const int> column_indices, std::span<const T> values,
                                           int block_size = 1);
  [[nodiscard]] static SparseMatrix borrow(Context& context, int rows, int columns, std::span<const int> row_offsets,
                                           std::span<const int> column_indices, std::span<const T> values,
                                           int block_size = 1);

  /// Replaces every value by the sum of the triplets at its position, or by zero. This is faster than building a new
  /// matrix, and falls back to building one if a triplet lies outside the stored pattern. The matrix remembers where
  /// each triplet went, so a refill is fastest when the positions come in the same order as last time. After an error
  /// the matrix is unchanged.
  void refill(Triplets triplets) { refill_entries(detail::entry_run(triplets)); }
  void refill(const Array<int>& row_indices, const Array<int>& column_indices, const Array<T>& values);
  template <class E, int Axes>
    requires detail::PackedTriplets<E, Axes, T>
  void refill(const Array<E, Axes>& triplets) {
    const TripletArrays parts = unpack_triplets(detail::Internals::of(triplets));
    refill(parts.rows, parts.columns, parts.values);
  }

  [[nodiscard]] int rows() const;
  [[nodiscard]] int columns() const;
  [[nodiscard]] int block_size() const;
  /// How many numbers are stored, zeros included.
  [[nodiscard]] std::int64_t nonzeros() const;

  /// The storage, in the host's memory and valid until the matrix changes. Offsets and indices count blocks, indices
  /// rise within a row, and each block is in column-major order.
  [[nodiscard]] std::span<const std::int64_t> row_offsets() const;
  [[nodiscard]] std::span<const int> column_indices() const;
  [[nodiscard]] std::span<const T> values() const;

  /// Zero where nothing is stored.
  [[nodiscard]] T coeff(int row, int column) const;
  /// Storing a new position copies the whole matrix.
  void set_coeff(int row, int column, T value);

  [[nodiscard]] Array<T> diagonal() const;
  [[nodiscard]] T norm(Norm kind = Norm::frobenius) const;
  /// Whether the matrix equals its transpose exactly.
  [[nodiscard]] bool is_symmetric() const;

  [[nodiscard]] SparseMatrix transpose() const;
  /// The same matrix in blocks of another size, which must divide the rows and the columns.
  [[nodiscard]] SparseMatrix with_block_size(int block_size) const;

  /// The matrix whose entry (i, j) is this one's (row_indices[i], column_indices[j]). Indices may come in any order,
  /// and may repeat. The result has a block size of 1.
  [[nodiscard]] SparseMatrix submatrix(std::span<const int> row_indices, std::span<const int> column_indices) const;
  /// The same for consecutive rows and columns, as in Eigen.
  [[nodiscard]] SparseMatrix block(int top, int left, int height, int width) const;

  /// Throws UsageError past 2^31 - 1 entries, which Eigen's indices cannot count.
  template <int Options = Eigen::ColMajor>
  [[nodiscard]] Eigen::SparseMatrix<T, Options> to_eigen() const;

  /// If the two matrices have different block sizes, the result has a block size of 1.
  [[nodiscard]] SparseMatrix operator+(const SparseMatrix& other) const;
  [[nodiscard]] SparseMatrix operator-(const SparseMatrix& other) const;
  [[nodiscard]] SparseMatrix operator*(const SparseMatrix& other) const;
  [[nodiscard]] SparseMatrix elementwise_product(const SparseMatrix& other) const;

  [[nodiscard]] SparseMatrix operator*(T factor) const;
  [[nodiscard]] SparseMatrix operator-() const { return *this * T{-1}; }
  [[nodiscard]] friend SparseMatrix operator*(T factor, const SparseMatrix& matrix) { return matrix * factor; }

  /// The product with a vector, or with each column of a dense matrix or of an array with two axes. Any other array
  /// counts as one long vector, or as one vector for each component if the matrix has a column for each element. A
  /// field stands for the array of its `active_values`.
  template <class Derived>
  [[nodiscard]] detail::DenseLike<T, Derived> operator*(const Eigen::MatrixBase<Derived>& x) const {
    return detail::map_dense<T>(x, rows(), [&](auto in, auto out) { multiply(detail::Side::plain, in, out); });
  }
  template <class E, int Axes>
    requires detail::NumberOrVector<E, T>
  [[nodiscard]] Array<E, Axes> operator*(const Array<E, Axes>& x) const {
    return detail::Internals::make<Array<E, Axes>>(multiply(detail::Side::plain, detail::Internals::of(x)));
  }
  [[nodiscard]] auto operator*(const detail::HasActiveValues auto& field) const { return *this * active_values(field); }

  /// `transpose() * x`. The CPU does not form the transpose; a CUDA context forms it once and keeps it.
  template <class Derived>
  [[nodiscard]] detail::DenseLike<T, Derived> transpose_times(const Eigen::MatrixBase<Derived>& x) const {
    return detail::map_dense<T>(x, columns(), [&](auto in, auto out) { multiply(detail::Side::transposed, in, out); });
  }
  template <class E, int Axes>
    requires detail::NumberOrVector<E, T>
  [[nodiscard]] Array<E, Axes> transpose_times(const Array<E, Axes>& x) const {
    return detail::Internals::make<Array<E, Axes>>(multiply(detail::Side::transposed, detail::Internals::of(x)));
  }
  [[nodiscard]] auto transpose_times(const detail::HasActiveValues auto& field) const {
    return transpose_times(active_values(field));
  }

  /// Replaces the rows and columns of the `fixed` unknowns by those of the identity, which keeps symmetry. Entries
  /// that become zero stay stored, so that a solver can reuse its analysis.
  void eliminate(std::span<const int> fixed) { eliminate_from(fixed, {}, nullptr); }

  /// The same, and changes `b` so that the solution of A x = b has x[fixed[i]] = values[i]. An unknown may be listed
  /// more than once, with the same value. An unknown that an earlier call eliminated has lost its column. So it is a
  /// UsageError to give that unknown a different value, or to give it a value other than 0 with a different `b`.
  template <class Derived>
    requires(Derived::ColsAtCompileTime == 1)
  void eliminate(std::span<const int> fixed, std::span<const T> values, Eigen::PlainObjectBase<Derived>& b) {
    const std::span<T> numbers(b.data(), b.size());
    eliminate_from(fixed, values, &numbers);
  }
  template <class E>
    requires detail::NumberOrVector<E, T>
  void eliminate(std::span<const int> fixed, std::span<const T> values, const Array<E>& b) {
    eliminate_from_array(fixed, values, detail::Internals::of(b));
  }

  /// Changes `b` as `eliminate` would, and leaves the matrix as it is. One factorization of the eliminated matrix can
  /// then be reused for any fixed values.
  template <class Vector>
  void eliminate_right_hand_side(std::span<const int> fixed, std::span<const T> values, Vector& b) const {
    SparseMatrix(*this).eliminate(fixed, values, b);
  }

  /// Prints the shape, then a small matrix as a grid and a large one as its first entries.
  friend std::ostream& operator<<(std::ostream& stream, const SparseMatrix& matrix) { return matrix.print(stream); }

 private:
  friend detail::Internals;
  explicit SparseMatrix(std::shared_ptr<detail::MatrixState<T>> state) : state_(std::move(state)) {}

  struct TripletArrays {
    Array<int> rows;
    Array<int> columns;
    Array<T> values;
  };

  static TripletArrays unpack_triplets(const detail::ArrayHandle& given);
  static SparseMatrix diagonal_from(Context& context, const detail::ArrayHandle& diagonal);
  static SparseMatrix from_entries(Context& context, int rows, int columns, const detail::EntryRun& entries);
  void refill_entries(const detail::EntryRun& entries);
  [[nodiscard]] std::vector<int> narrow_offsets() const;
  void multiply(detail::Side side, detail::Columns<const T> x, detail::Columns<T> y) const;
  [[nodiscard]] detail::ArrayHandle multiply(detail::Side side, const detail::ArrayHandle& operand) const;
  void eliminate_from(std::span<const int> fixed, std::span<const T> values, const std::span<T>* b);
  void eliminate_from_array(std::span<const int> fixed, std::span<const T> values, const detail::ArrayHandle& b);
  std::ostream& print(std::ostream& stream) const;

  std::shared_ptr<detail::MatrixState<T>> state_;
};

template <detail::Real T>
template <class Derived>
SparseMatrix<T> SparseMatrix<T>::from_eigen(Context& context, const Eigen::SparseMatrixBase<Derived>& matrix) {
  static_assert(std::same_as<typename Derived::Scalar, T>, "cast the Eigen matrix to this matrix's number type");
  const auto& plain = matrix.derived().eval();
  const int rows = detail::to_int(plain.rows());
  const int columns = detail::to_int(plain.cols());
  std::vector<Eigen::Triplet<T>> triplets;
  triplets.reserve(plain.nonZeros());
  for (Eigen::Index outer = 0; outer < plain.outerSize(); ++outer) {
    for (typename std::remove_cvref_t<decltype(plain)>::InnerIterator entry(plain, outer); entry; ++entry) {
      triplets.emplace_back(static_cast<int>(entry.row()), static_cast<int>(entry.col()), entry.value());
    }
  }
  return from_triplets(context, rows, columns, triplets);
}

template <detail::Real T>
template <int Options>
Eigen::SparseMatrix<T, Options> SparseMatrix<T>::to_eigen() const {
  const SparseMatrix plain = block_size() == 1 ? *this : with_block_size(1);
  const std::vector<int> offsets = plain.narrow_offsets();
  return Eigen::Map<const Eigen::SparseMatrix<T, Eigen::RowMajor>>(
      rows(), columns(), nonzeros(), offsets.data(), plain.column_indices().data(), plain.values().data());
}

}  // namespace lacuna
