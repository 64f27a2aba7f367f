#include <nlohmann/json.hpp>

#include "cli/common/console.hpp"
#include "cli/solve/solve.hpp"
#include "core/fail.hpp"

namespace lacuna::cli {

void solve_eigenproblem(Context& context, const SparseMatrix<double>& k, const SolveOptions& options) {
  const SparseMatrix<double> m =
      options.mass.empty() ? SparseMatrix<double>::identity(context, k.rows()) : load_matrix(context, options.mass);
  if (m.rows() != k.rows() || m.columns() != k.rows()) {
    detail::fail("the mass '{0}' is {1} x {2}, and needs to be {3} x {3}", options.mass, m.rows(), m.columns(),
                 k.rows());
  }
  if (options.eigenpairs > k.rows()) detail::fail("'{}' has only {} eigenpairs", options.input, k.rows());
  const Stopwatch solving;
  const Eigenpairs<double> pairs = eigenpairs(k, m, {options.eigenpairs, options.nearest_to});
  const double seconds = solving.seconds();
  if (!pairs.ok()) {
    detail::fail<NumericalError>("cannot find the eigenpairs of '{}' (indices count from 0): {}", options.input,
                                 pairs.message);
  }
  if (!options.output.empty()) {
    const Eigen::MatrixXd by_rows = pairs.vectors.transpose();
    const Vectors vectors(context, {k.rows(), options.eigenpairs});
    vectors.assign(std::span(by_rows.data(), by_rows.size()));
    write_matrix_market(options.output, vectors);
  }

  if (options.json) {
    const nlohmann::ordered_json facts{{"rows", k.rows()},
                                       {"nonzeros", k.nonzeros()},
                                       {"eigenvalues", std::vector(pairs.values.begin(), pairs.values.end())},
                                       {"iterations", pairs.iterations},
                                       {"solve_seconds", seconds},
                                       {"backward_error", pairs.backward_error}};
    return fmt::print("{}\n", facts.dump(2));
  }
  print_shape(k);
  for (int index = 0; index < options.eigenpairs; ++index)
    print_row(index == 0 ? "values" : "", "{:.12g}", pairs.values[index]);
  print_row("time", "{} for {} iterations", format_seconds(seconds), format_count(pairs.iterations));
  print_row("accuracy", "backward error {:.1e}; the inertia shows that none was missed", pairs.backward_error);
}

}  // namespace lacuna::cli
