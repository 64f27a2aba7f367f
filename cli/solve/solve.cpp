#include "cli/solve/solve.hpp"

#include "cli/common/console.hpp"
#include "cli/common/input_kind.hpp"
#include "cli/common/outputs.hpp"
#include "core/fail.hpp"

namespace lacuna::cli {
namespace {

void require_matrix(const std::string& path) {
  const InputKind kind = kind_of_input(path, InputKind::matrix);
  if (kind != InputKind::matrix) detail::fail<FileError>("'{}' is {}; give a Matrix Market file", path, name_of(kind));
}

System with_right_hand_sides(Context& context, const SparseMatrix<double>& a, const SolveOptions& options) {
  if (options.rhs.empty()) {
    const Vectors ones(context, {a.columns(), 1});
    ones.fill(1);
    return {a, a * ones};
  }
  const Vectors b = load_vectors(context, options.rhs);
  if (b.size(0) != a.rows()) {
    detail::fail("the right-hand side '{}' is {} x {}, and needs {} rows", options.rhs, b.size(0), b.size(1), a.rows());
  }
  return {a, b};
}

/// The largest magnitude in each of `count` columns.
std::vector<long double> column_norms(const std::vector<double>& values, int count) {
  std::vector<long double> norms(count);
  for (std::size_t k = 0; k < values.size(); ++k)
    norms[k % count] = std::max<long double>(norms[k % count], std::abs(values[k]));
  return norms;
}

}  // namespace

SparseMatrix<double> load_matrix(Context& context, const std::string& path) {
  require_matrix(path);
  return read_matrix_market(context, path);
}

Vectors load_vectors(Context& context, const std::string& path) {
  require_matrix(path);
  return read_dense_matrix_market(context, path);
}

void print_shape(const SparseMatrix<double>& a) {
  print_row("matrix", "{} x {}, {} entries", format_count(a.rows()), format_count(a.columns()),
            format_count(a.nonzeros()));
}

double backward_error(const System& system, const Vectors& x) {
  const int count = x.size(1);
  const std::vector<double> b = system.b.to_vector();
  std::vector<double> residual = (system.a * x).to_vector();
  std::ranges::transform(b, residual, residual.begin(), std::minus());
  const auto residual_norms = column_norms(residual, count);
  const auto x_norms = column_norms(x.to_vector(), count);
  const auto b_norms = column_norms(b, count);
  const double a_norm = system.a.norm(Norm::infinity);
  double worst = 0;
  for (int k = 0; k < count; ++k) {
    if (b_norms[k] > 0) worst = std::max<double>(worst, residual_norms[k] / (a_norm * x_norms[k] + b_norms[k]));
  }
  return worst;
}

void run(Context& context, const SolveOptions& options) {
  if (!options.output.empty())
    require_writable(options.output, {options.input, options.rhs, options.points, options.mass});
  const SparseMatrix<double> a = load_matrix(context, options.input);
  const bool is_least_squares = std::holds_alternative<LeastSquares>(options.method);
  if (a.rows() != a.columns() && !is_least_squares) {
    detail::fail("'{}' is {} x {}, which is not square; only --method least-squares takes such a matrix", options.input,
                 a.rows(), a.columns());
  }
  if (options.eigenpairs > 0) {
    solve_eigenproblem(context, a, options);
  } else if (is_least_squares) {
    solve_least_squares(with_right_hand_sides(context, a, options), options);
  } else if (std::holds_alternative<KrylovMethod>(options.method)) {
    solve_iteratively(context, with_right_hand_sides(context, a, options), options);
  } else {
    solve_directly(context, with_right_hand_sides(context, a, options), options);
  }
  if (!options.json && !options.output.empty()) print_row("wrote", "{}", options.output);
}

}  // namespace lacuna::cli
