// Operations on matrices whose shapes, block sizes and contexts are already known to match.
#pragma once

#include <span>

#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

template <class T>
Csr<T> scale(const Csr<T>& a, T factor);

/// a + sign * b, on the union of the patterns.
template <class T>
Csr<T> add(const Csr<T>& a, const Csr<T>& b, T sign);

/// On the intersection of the patterns.
template <class T>
Csr<T> elementwise_product(const Csr<T>& a, const Csr<T>& b);

template <class T>
Csr<T> product(const Csr<T>& a, const Csr<T>& b);

std::shared_ptr<Pattern> transpose(ContextState& context, const Pattern& pattern);

template <class T>
Csr<T> transpose(const Csr<T>& a);

/// y = A x or y = A^T x. The two may not overlap.
template <class T>
void multiply(const Csr<T>& a, Side side, Columns<const T> x, Columns<T> y);

/// Some rows of y = A x, on this thread. `begin` and `end` count rows of blocks.
template <class T>
void multiply_rows(const Csr<T>& a, std::int64_t begin, std::int64_t end, const T* x, T* y);

template <class T>
void copy_diagonal(const Csr<T>& a, T* diagonal);

/// Overwrites the stored numbers of `a` with those of `factor` y x^T. Both are row-major, with `count` columns.
template <class T>
void set_to_outer_product(const Csr<T>& a, T factor, const T* y, const T* x, int count);

/// The numbers at `count` positions inside the matrix.
template <class T>
void look_up(const Csr<T>& a, const int* rows, const int* columns, std::int64_t count, T* values);

template <class T>
bool is_symmetric(const Csr<T>& a);

/// NaN if any entry is NaN.
template <class T>
double norm(const Csr<T>& a, Norm kind);

/// For each unknown of a square matrix: zero if the unknown is free, and otherwise one more than its last index in
/// `fixed`. Throws UsageError for a bad index or two values for one unknown.
template <class T>
Buffer<std::int64_t> mark_fixed(const ContextState& context, int unknowns, std::span<const int> fixed,
                                std::span<const T> values);

/// The square matrix `a` with the rows and columns of the identity at `fixed`. If `b` is not empty, moves the effect of
/// x[fixed] = values into it. Throws as `mark_fixed` does, with `b` unchanged.
template <class T>
Csr<T> eliminate(const Csr<T>& a, std::span<const int> fixed, std::span<const T> values, std::span<T> b);

/// `a` with values of its own, and with a slot at (rows[k], columns[k]) for each k.
template <class T>
Csr<T> with_slots(const Csr<T>& a, std::span<const int> rows, std::span<const int> columns);

}  // namespace lacuna::detail
