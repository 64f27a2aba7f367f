#include <lacuna/solvers/eigenpairs.hpp>
#include <lacuna/sparse/matrix_market.hpp>

#include "solvers/interfaces/c_calls.hpp"

using namespace lacuna;
using namespace lacuna::detail;

namespace {

using Entries = std::vector<Eigen::Triplet<double>>;

lacuna_matrix assemble_for_c(const lacuna_context* context, int rows, int columns, Entries entries) {
  const std::shared_ptr<Context>& shared = c::given(context, "context").context;
  SparseMatrix<double> matrix = SparseMatrix<double>::from_triplets(*shared, rows, columns, entries);
  return {shared, std::move(matrix), std::move(entries)};
}

Entries uncompress(bool is_by_rows, int lines, const std::int64_t* offsets, const int* indices, const double* values) {
  if (lines < 0) fail("a matrix cannot have {} {}", lines, is_by_rows ? "rows" : "columns");
  const std::span starts = c::given(offsets, std::int64_t{lines} + 1, "offsets");
  if (starts[0] != 0) fail("the first offset is {}; indices count from 0", starts[0]);
  if (const auto fall = std::ranges::is_sorted_until(starts); fall != starts.end()) {
    fail("offset {} is less than the one before it", fall - starts.begin());
  }
  const std::span others = c::given(indices, starts.back(), is_by_rows ? "column_indices" : "row_indices");
  const std::span numbers = c::given(values, starts.back(), "values");
  Entries entries;
  entries.reserve(numbers.size());
  for (int line = 0; line < lines; ++line) {
    for (std::int64_t k = starts[line]; k < starts[line + 1]; ++k) {
      entries.emplace_back(is_by_rows ? line : others[k], is_by_rows ? others[k] : line, numbers[k]);
    }
  }
  return entries;
}

}  // namespace

lacuna_status lacuna_matrix_from_csr(lacuna_context* context, int32_t rows, int32_t columns, const int64_t* offsets,
                                     const int32_t* column_indices, const double* values, lacuna_matrix** matrix) {
  return c::create(matrix, [&] {
    return assemble_for_c(context, rows, columns, uncompress(true, rows, offsets, column_indices, values));
  });
}

lacuna_status lacuna_matrix_from_csc(lacuna_context* context, int32_t rows, int32_t columns, const int64_t* offsets,
                                     const int32_t* row_indices, const double* values, lacuna_matrix** matrix) {
  return c::create(matrix, [&] {
    return assemble_for_c(context, rows, columns, uncompress(false, columns, offsets, row_indices, values));
  });
}

lacuna_status lacuna_matrix_from_triplets(lacuna_context* context, int32_t rows, int32_t columns, int64_t count,
                                          const int32_t* row_indices, const int32_t* column_indices,
                                          const double* values, lacuna_matrix** matrix) {
  return c::create(matrix, [&] {
    const std::span is = c::given(row_indices, count, "row_indices");
    const std::span js = c::given(column_indices, count, "column_indices");
    const std::span numbers = c::given(values, count, "values");
    Entries entries(count);
    for (std::int64_t k = 0; k < count; ++k) entries[k] = {is[k], js[k], numbers[k]};
    return assemble_for_c(context, rows, columns, std::move(entries));
  });
}

lacuna_status lacuna_matrix_read(lacuna_context* context, const char* path, lacuna_matrix** matrix) {
  return c::create(matrix, [&] {
    const std::shared_ptr<Context>& shared = c::given(context, "context").context;
    return lacuna_matrix{shared, read_matrix_market(*shared, &c::given(path, "path"))};
  });
}

void lacuna_matrix_destroy(lacuna_matrix* matrix) { delete matrix; }

lacuna_status lacuna_matrix_set_values(lacuna_matrix* matrix, int64_t count, const double* values) {
  return c::call([&] {
    if (!c::given(matrix, "matrix").entries) fail("a matrix from a file has no list of entries to give new values");
    Entries& entries = *matrix->entries;
    if (count != std::ssize(entries))
      fail("{} values do not match a matrix that was made from {} entries", count, entries.size());
    const std::span numbers = c::given(values, count, "values");
    for (std::int64_t k = 0; k < count; ++k) entries[k] = {entries[k].row(), entries[k].col(), numbers[k]};
    matrix->matrix.refill(entries);
  });
}

lacuna_status lacuna_matrix_shape(const lacuna_matrix* matrix, int32_t* rows, int32_t* columns, int64_t* nonzeros) {
  return c::call([&] {
    const SparseMatrix<double>& a = c::given(matrix, "matrix").matrix;
    if (rows != nullptr) *rows = a.rows();
    if (columns != nullptr) *columns = a.columns();
    if (nonzeros != nullptr) *nonzeros = a.nonzeros();
  });
}

lacuna_status lacuna_matrix_multiply(const lacuna_matrix* matrix, int32_t count, const double* x, double* y) {
  return c::call([&] {
    const SparseMatrix<double>& a = c::given(matrix, "matrix").matrix;
    c::given_columns(y, a.rows(), count, "y") = a * c::given_columns(x, a.columns(), count, "x");
  });
}

lacuna_status lacuna_eigenpairs(const lacuna_matrix* k, const lacuna_matrix* m, int32_t count, const double* nearest_to,
                                double* values, double* vectors) {
  return c::call([&] {
    const SparseMatrix<double>& stiffness = c::given(k, "k").matrix;
    auto eigenvalues = c::given_columns(values, 1, count, "values");
    const EigenpairOptions options{count, nearest_to != nullptr ? std::optional(*nearest_to) : std::nullopt};
    const Eigenpairs<double> found =
        m != nullptr ? eigenpairs(stiffness, m->matrix, options) : eigenpairs(stiffness, options);
    c::require_ok(found);
    eigenvalues = found.values.transpose();
    if (vectors != nullptr) c::given_columns(vectors, stiffness.rows(), count, "vectors") = found.vectors;
  });
}
