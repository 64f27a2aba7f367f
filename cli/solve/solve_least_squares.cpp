#include <nlohmann/json.hpp>

#include "cli/common/console.hpp"
#include "cli/solve/solve.hpp"
#include "core/fail.hpp"

namespace lacuna::cli {
namespace {

using DenseRows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::MatrixXd to_dense(const Vectors& vectors) {
  return Eigen::Map<const DenseRows>(vectors.to_vector().data(), vectors.size(0), vectors.size(1));
}

/// Of the worst right-hand side, in the Euclidean norm.
struct Misfit {
  double residual = 0;
  double relative_residual = 0;
};

Misfit measure_misfit(const System& system, const Vectors& x) {
  const Eigen::MatrixXd b = to_dense(system.b);
  const Eigen::MatrixXd residual = b - to_dense(system.a * x);
  Misfit misfit;
  for (Eigen::Index k = 0; k < b.cols(); ++k) {
    const double size = residual.col(k).stableNorm();
    misfit.residual = std::max(misfit.residual, size);
    if (size > 0) misfit.relative_residual = std::max(misfit.relative_residual, size / b.col(k).stableNorm());
  }
  return misfit;
}

}  // namespace

void solve_least_squares(const System& system, const SolveOptions& options) {
  const Stopwatch solving;
  Vectors x;
  try {
    x = least_squares(system.a, system.b);
  } catch (const NumericalError& error) {
    detail::fail<NumericalError>("cannot solve '{}' by least squares (indices count from 0): {}", options.input,
                                 error.what());
  }
  const double seconds = solving.seconds();
  if (!options.output.empty()) write_matrix_market(options.output, x);

  const Misfit misfit = measure_misfit(system, x);
  if (options.json) {
    const nlohmann::ordered_json facts{
        {"rows", system.a.rows()},         {"columns", system.a.columns()},
        {"nonzeros", system.a.nonzeros()}, {"right_hand_sides", system.b.size(1)},
        {"method", "least-squares"},       {"solve_seconds", seconds},
        {"residual", misfit.residual},     {"relative_residual", misfit.relative_residual}};
    return fmt::print("{}\n", facts.dump(2));
  }
  print_shape(system.a);
  print_row("method", "least-squares{}", system.a.rows() < system.a.columns() ? ", for the shortest solution" : "");
  print_row("time", "{} to solve", format_seconds(seconds));
  print_row("residual", "{:.6g}, which is {:.3g} of the right-hand side", misfit.residual, misfit.relative_residual);
}

}  // namespace lacuna::cli
