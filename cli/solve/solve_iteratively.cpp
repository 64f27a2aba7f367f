#include <nlohmann/json.hpp>

#include "cli/common/console.hpp"
#include "cli/solve/solve.hpp"
#include "cli/solve/solver_names.hpp"
#include "core/fail.hpp"

namespace lacuna::cli {
namespace {

struct IteratedSolution {
  std::string method;
  std::string preconditioner;
  Vectors x{};
  std::int64_t iterations = 0;
  double relative_residual = 0;
  double prepare_seconds = 0;
  double solve_seconds = 0;
};

/// The matrix has a node's displacements for each point, and perhaps its rotations too.
NearNullSpace load_rigid_body_modes(Context& context, const std::string& path, int unknowns) {
  const Vectors points = load_vectors(context, path);
  const int count = points.size(0);
  const int dimension = points.size(1);
  const int block_size = count > 0 && unknowns % count == 0 ? unknowns / count : 0;
  if ((dimension != 2 && dimension != 3) || (block_size != dimension && block_size != 3 * (dimension - 1))) {
    detail::fail(
        "the points '{}' are {} x {}, which does not suit {} unknowns; give a row of 2 or 3 coordinates for each node",
        path, count, dimension, unknowns);
  }
  return detail::make_rigid_body_modes(points.to_vector(), dimension, block_size);
}

IteratedSolution iterate(Context& context, const System& system, const SolveOptions& options) {
  IteratedSolution solution{name_in(method_names(), options.method),
                            name_in(preconditioner_names(), options.preconditioner)};
  KrylovSolver<double> solver(context, {std::get<KrylovMethod>(options.method), options.restart});
  const AlgebraicMultigrid multigrid{
      options.points.empty() ? NearNullSpace() : load_rigid_body_modes(context, options.points, system.a.rows())};
  context.synchronize();
  const Stopwatch preparing;
  const SparseMatrix<double> a = system.a.with_block_size(options.block_size);
  options.preconditioner == Preconditioner::multigrid ? solver.prepare(a, multigrid)
                                                      : solver.prepare(a, options.preconditioner);
  context.synchronize();
  solution.prepare_seconds = preparing.seconds();

  // Each column in turn is replaced by its solution.
  std::vector<double> values = system.b.to_vector();
  Eigen::Map<Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>> columns(
      values.data(), system.b.size(0), system.b.size(1));
  const Stopwatch solving;
  for (Eigen::Index k = 0; k < columns.cols(); ++k) {
    Eigen::VectorXd x;
    const IterationReport report =
        solver.solve(x, columns.col(k), {.tolerance = options.tolerance, .max_iterations = options.max_iterations});
    if (!report.ok()) {
      detail::fail<NumericalError>("cannot solve '{}' by {}{} (indices count from 0): {}", options.input,
                                   solution.method, columns.cols() > 1 ? fmt::format(" for right-hand side {}", k) : "",
                                   report.message);
    }
    columns.col(k) = x;
    solution.iterations += report.iterations;
    solution.relative_residual = std::max(solution.relative_residual, report.relative_residual);
  }
  solution.solve_seconds = solving.seconds();
  solution.x = Vectors(context, {system.b.size(0), system.b.size(1)});
  solution.x.assign(values);
  return solution;
}

void print_json(const System& system, const IteratedSolution& solution) {
  const nlohmann::ordered_json facts{{"rows", system.a.rows()},
                                     {"nonzeros", system.a.nonzeros()},
                                     {"right_hand_sides", system.b.size(1)},
                                     {"method", solution.method},
                                     {"preconditioner", solution.preconditioner},
                                     {"iterations", solution.iterations},
                                     {"prepare_seconds", solution.prepare_seconds},
                                     {"solve_seconds", solution.solve_seconds},
                                     {"relative_residual", solution.relative_residual},
                                     {"backward_error", backward_error(system, solution.x)}};
  fmt::print("{}\n", facts.dump(2));
}

void print_text(const System& system, const IteratedSolution& solution) {
  print_shape(system.a);
  print_row("method", "{}, preconditioner {}", solution.method, solution.preconditioner);
  print_row("iterations", "{}", format_count(solution.iterations));
  print_row("time", "{} to prepare, {} to solve", format_seconds(solution.prepare_seconds),
            format_seconds(solution.solve_seconds));
  print_row("accuracy", "relative residual {:.1e}, backward error {:.1e}", solution.relative_residual,
            backward_error(system, solution.x));
}

}  // namespace

void solve_iteratively(Context& context, const System& system, const SolveOptions& options) {
  const IteratedSolution solution = iterate(context, system, options);
  if (!options.output.empty()) write_matrix_market(options.output, solution.x);
  options.json ? print_json(system, solution) : print_text(system, solution);
}

}  // namespace lacuna::cli
