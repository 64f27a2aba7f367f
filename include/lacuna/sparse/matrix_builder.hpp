#pragma once

#include <memory>

#include <lacuna/sparse/sparse_matrix.hpp>

namespace lacuna {

namespace detail {

class EntryLog;

template <class Entry>
struct EntryTraits;

template <Real T>
struct EntryTraits<T> {
  using Number = T;
  static constexpr int size = 1;
};

template <Real T, int Size>
  requires(Size == 2 || Size == 3 || Size == 4 || Size == 6)
struct EntryTraits<Eigen::Matrix<T, Size, Size>> {
  using Number = T;
  static constexpr int size = Size;
};

LACUNA_EXPORT std::shared_ptr<EntryLog> make_log(Context& context, ElementType element, int rows, int columns);
LACUNA_EXPORT void add_to_log(const std::shared_ptr<EntryLog>& log, int row, int column, const void* entry);
LACUNA_EXPORT void reserve_in_log(const std::shared_ptr<EntryLog>& log, std::int64_t count);
LACUNA_EXPORT std::int64_t size_of_log(const std::shared_ptr<EntryLog>& log);

/// The nodes and the numbers along one side of an element's matrix.
struct ElementSide {
  std::int64_t nodes;
  std::int64_t numbers;
};

/// Readies the log for element matrices of this shape. Throws UsageError unless each node has whole entries.
LACUNA_EXPORT void expect_elements(const std::shared_ptr<EntryLog>& log, ElementSide rows, ElementSide columns);

/// Empties the log into a matrix. If `previous` is given and its pattern covers every entry, that pattern is reused.
template <class T>
LACUNA_EXPORT SparseMatrix<T> build_from_log(const std::shared_ptr<EntryLog>& log, const SparseMatrix<T>* previous);

}  // namespace detail

/// Collects the entries of a matrix, from the host with `add` and from kernels with `add_entry` and
/// `add_element`. It grows as needed.
///
/// An `Entry` is `float`, `double`, or a square Eigen matrix of either with 2, 3, 4 or 6 rows, which gives block CSR.
/// Rows and columns here count entries. This is a handle: a copy is an alias. Any thread may add, but sums have the
/// same bits on every run only if the host's calls come in the same order.
template <class Entry>
  requires requires { typename detail::EntryTraits<Entry>::Number; }
class MatrixBuilder {
  using Traits = detail::ElementTraits<Entry>;

 public:
  using Matrix = SparseMatrix<typename detail::EntryTraits<Entry>::Number>;

  /// A handle to nothing. Using it throws UsageError.
  MatrixBuilder() = default;

  /// Throws UsageError for a negative extent.
  MatrixBuilder(Context& context, int rows, int columns)
      : state_(detail::make_log(context, Traits::type, rows, columns)) {}

  /// Throws UsageError if the position is outside the matrix.
  void add(int row, int column, const Entry& entry) const {
    detail::add_to_log(*state_, row, column, Traits::data(entry));
  }

  /// Makes room for `count` more calls of `add`, which only saves time. In a CUDA context a builder cannot grow inside
  /// a launch, so there the call instead asks for room for `count` entries in each launch.
  void reserve(std::int64_t count) const { detail::reserve_in_log(*state_, count); }

  /// How many entries have been added since the builder was last emptied.
  [[nodiscard]] std::int64_t size() const { return detail::size_of_log(*state_); }

  /// Sums the entries into a matrix and empties the builder. After an error the builder is unchanged.
  [[nodiscard]] Matrix build() const { return detail::build_from_log(*state_, static_cast<const Matrix*>(nullptr)); }

  /// Like `matrix = build()`. If every entry lies within the pattern of `matrix`, it keeps that pattern and is faster.
  void refill(Matrix& matrix) const { matrix = detail::build_from_log(*state_, &matrix); }

 private:
  friend detail::Internals;
  detail::Watched<std::shared_ptr<detail::EntryLog>> state_;
};

}  // namespace lacuna
