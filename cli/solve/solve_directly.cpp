#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <lacuna/linalg.hpp>

#include "cli/common/console.hpp"
#include "cli/solve/solve.hpp"
#include "cli/solve/solver_names.hpp"
#include "core/fail.hpp"
#include "solvers/direct/method_choice.hpp"

namespace lacuna::cli {
namespace {

struct Solution {
  std::string method;
  std::vector<std::string> failed_methods{};
  AnalysisReport analysis{};
  FactorReport factor{};
  Vectors x{};
  double analyze_seconds = 0;
  double factorize_seconds = 0;
  double solve_seconds = 0;
};

Solution solve_by(Context& context, const System& system, Factorization method, const SolveOptions& options) {
  DirectSolver<double> solver(
      context, {.method = method, .ordering = options.ordering, .allow_singular = options.allow_singular});
  Solution solution{name_in(method_names(), method)};
  context.synchronize();
  const Stopwatch analyzing;
  solution.analysis = solver.analyze(system.a);
  solution.analyze_seconds = analyzing.seconds();
  const Stopwatch factorizing;
  solution.factor = solver.factorize(system.a);
  solution.factorize_seconds = factorizing.seconds();
  if (!solution.factor.ok()) throw NumericalError(solution.factor.message);
  const Stopwatch solving;
  solution.x = solver.solve(system.b);
  context.synchronize();
  solution.solve_seconds = solving.seconds();
  return solution;
}

Solution solve(Context& context, const System& system, const SolveOptions& options) {
  const auto* const chosen = std::get_if<Factorization>(&options.method);
  const std::vector methods = chosen != nullptr ? std::vector{*chosen} : detail::suitable_factorizations(system.a);
  std::vector<std::string> failed;
  for (auto method = methods.begin();; ++method) {
    try {
      Solution solution = solve_by(context, system, *method, options);
      solution.failed_methods = failed;
      return solution;
    } catch (const NumericalError& error) {
      failed.push_back(name_in(method_names(), *method));
      if (failed.size() < methods.size()) continue;
      detail::fail<NumericalError>("cannot solve '{}' by {} (indices count from 0): {}", options.input,
                                   fmt::join(failed, " or "), error.what());
    }
  }
}

double fill(const System& system, const Solution& solution) {
  return static_cast<double>(solution.factor.stored_entries) / std::max<std::int64_t>(system.a.nonzeros(), 1);
}

void print_json(const System& system, const Solution& solution) {
  nlohmann::ordered_json facts{{"rows", system.a.rows()},
                               {"nonzeros", system.a.nonzeros()},
                               {"right_hand_sides", system.b.size(1)},
                               {"method", solution.method},
                               {"failed_methods", solution.failed_methods},
                               {"ordering", name_in(ordering_names(), solution.analysis.ordering)},
                               {"factor_entries", solution.factor.stored_entries},
                               {"fill", fill(system, solution)},
                               {"analyze_seconds", solution.analyze_seconds},
                               {"factorize_seconds", solution.factorize_seconds},
                               {"solve_seconds", solution.solve_seconds},
                               {"backward_error", backward_error(system, solution.x)},
                               {"log_determinant", solution.factor.log_determinant},
                               {"determinant_sign", solution.factor.determinant_sign},
                               {"nullity", solution.factor.nullity}};
  const auto [positive, negative] = solution.factor.inertia;
  if (positive + negative > 0) facts["inertia"] = {{"positive", positive}, {"negative", negative}};
  fmt::print("{}\n", facts.dump(2));
}

void print_text(const System& system, const Solution& solution) {
  print_shape(system.a);
  print_row("method", "{}{}", solution.method,
            solution.failed_methods.empty()
                ? ""
                : fmt::format(", after {} failed", fmt::join(solution.failed_methods, " and ")));
  print_row("ordering", "{}", name_in(ordering_names(), solution.analysis.ordering));
  print_row("fill", "{} entries in the factor, {:.2f} times the matrix", format_count(solution.factor.stored_entries),
            fill(system, solution));
  if (const auto [positive, negative] = solution.factor.inertia; positive + negative > 0) {
    print_row("inertia", "{} positive, {} negative", format_count(positive), format_count(negative));
  }
  if (solution.factor.nullity > 0) print_row("nullity", "{}", format_count(solution.factor.nullity));
  print_row("time", "{} to analyze, {} to factorize, {} to solve", format_seconds(solution.analyze_seconds),
            format_seconds(solution.factorize_seconds), format_seconds(solution.solve_seconds));
  print_row("accuracy", "backward error {:.1e}", backward_error(system, solution.x));
}

}  // namespace

void solve_directly(Context& context, const System& system, const SolveOptions& options) {
  const Solution solution = solve(context, system, options);
  if (!options.output.empty()) write_matrix_market(options.output, solution.x);
  options.json ? print_json(system, solution) : print_text(system, solution);
}

}  // namespace lacuna::cli
