// Solving with iterative refinement, and the checks that every answer has to pass.
#include <cfloat>

#include "solvers/direct/powers_of_two.hpp"
#include "solvers/direct/vectors.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {
namespace {

/// One right-hand side on its way to an answer.
struct Problem {
  const double* b;
  double* x;
  Size b_size;
  Size x_size;
  Size residual_size;
  double error;
  double forward_error;  ///< Relative, and estimated only where there is cause for doubt.
};

class Refinement {
 public:
  Refinement(const Factor& factor, Side side, Vectors& vectors)
      : factor_(factor), side_(side), norm_(factor.norm(side)), vectors_(vectors), residuals_(vectors.residuals()) {}

  void solve(Columns<const double> b, Columns<double> x) {
    std::array<Problem, largest_batch> problems;
    std::int64_t open = 0;
    for (std::int64_t k = 0; k < b.count; ++k) {
      const Size size = vectors_.start(b[k], x[k], residuals_[open]);
      if (!std::isfinite(size.plain)) fail_on_right_hand_side(b[k]);
      if (size.plain > 0) problems[open++] = {b[k], x[k], size, {}, size, INFINITY, INFINITY};
    }
    for (int step = 0; open > 0; ++step) {
      correct(std::span(problems).first(open));
      std::int64_t kept = 0;
      for (std::int64_t k = 0; k < open; ++k) {
        if (!is_finished(problems[k], residuals_[k], residuals_[kept], step)) problems[kept++] = problems[k];
      }
      open = kept;
    }
  }

 private:
  /// Adds to each x the solution for its residual, which is brought near 1 to suit a factor of `float`. Leaves
  /// each A x in the place of its residual.
  void correct(std::span<Problem> open) {
    const auto unit = [](const Problem& problem) {
      // A residual that was measured as zero may since have been found more precisely.
      const double size = std::max(problem.residual_size.scaled, DBL_EPSILON * problem.b_size.scaled);
      return power_of_two(binary_exponent(std::clamp(size, DBL_MIN, 1 / DBL_MIN)));
    };
    for (std::int64_t k = 0; k < std::ssize(open); ++k) vectors_.scale(residuals_[k], 1 / unit(open[k]));
    vectors_.substitute({residuals_.data, residuals_.rows, std::ssize(open)});
    std::array<const double*, largest_batch> solutions;
    for (std::int64_t k = 0; k < std::ssize(open); ++k) {
      open[k].x_size = vectors_.advance(open[k].x, residuals_[k], unit(open[k]));
      require_modest_growth(open[k]);
      solutions[k] = open[k].x;
    }
    vectors_.multiply(std::span(solutions).first(open.size()), residuals_);
  }

  /// Finds the residual of a problem, and decides whether another step is worth taking.
  bool is_finished(Problem& problem, const double* product, double* residual, int step) const {
    problem.residual_size = vectors_.find_residual(problem.b, product, residual);
    const double last_error = std::exchange(problem.error, backward_error(problem));
    const bool may_go_on = step < factor_.max_refinements;
    if (problem.error > factor_.accuracy.goal && may_go_on && problem.error < last_error / 2) return false;
    if (problem.error <= factor_.accuracy.acceptable) return is_accurate(problem, residual, may_go_on);
    fail<NumericalError>(
        "the solution has a backward error of {:.1e} after {} steps of refinement; raise pivot_threshold or "
        "max_refinements, or turn off mixed_precision",
        problem.error, step);
  }

  /// A small backward error may still swamp the answer, if the matrix is nearly singular or undoing the scaling
  /// magnifies it. Returns false if another step may help, and throws if none can.
  bool is_accurate(Problem& problem, double* residual, bool may_go_on) const {
    constexpr double largest_error = 0.01;
    // The present error is found with the factor, which may itself be off by this much.
    constexpr double safety = 2;
    if (likely_error(problem) <= factor_.accuracy.harmless_error) return true;
    const ForwardError errors = vectors_.estimate_error(problem.b, problem.x, residual);
    const double present = errors.present / problem.x_size.plain;
    const double inherent = errors.inherent / problem.x_size.plain;
    const double last_present = std::exchange(problem.forward_error, present);
    const double goal = std::clamp(inherent, factor_.accuracy.acceptable, largest_error / 10);
    if (present > goal && may_go_on && present < last_present / 2) return false;
    const double error = larger(safety * present, inherent);
    if (error <= largest_error) return true;
    fail<NumericalError>(
        "the matrix is singular to working precision: rounding moves the solution by {:.1e} times its size", error);
  }

  /// A guess at the relative forward error, which costs nothing after a factor's first solve.
  [[nodiscard]] double likely_error(const Problem& problem) const {
    const double magnification = factor_.matrix.scales->largest_unknown_scales[static_cast<int>(side_)] *
                                 (problem.x_size.scaled / problem.x_size.plain);
    const double condition = larger(factor_.condition(side_), growth(problem));
    return magnification * condition * std::max(problem.error, DBL_EPSILON);
  }

  /// The normwise backward error (Rigal and Gaches, 1967) of the system as given or as scaled, whichever is worse.
  [[nodiscard]] double backward_error(const Problem& problem) const {
    const auto error = [](double residual, long double norm, double x, double b) {
      return static_cast<double>(residual / (std::min<long double>(norm, DBL_MAX) * x + b));
    };
    return larger(error(problem.residual_size.plain, norm_.plain, problem.x_size.plain, problem.b_size.plain),
                  error(problem.residual_size.scaled, norm_.scaled, problem.x_size.scaled, problem.b_size.scaled));
  }

  /// A lower bound on the condition number of the scaled matrix.
  [[nodiscard]] double growth(const Problem& problem) const {
    return norm_.scaled * (problem.x_size.scaled / problem.b_size.scaled);
  }

  void require_modest_growth(const Problem& problem) const {
    if (!std::isfinite(problem.x_size.plain)) fail<NumericalError>("the solution is too large for its number type");
    if (growth(problem) < factor_.accuracy.most_growth()) return;
    const std::vector<double> x = vectors_.to_host(problem.x);
    const std::span<const double> scale = factor_.matrix.unknown_scale(side_);
    std::size_t column = 0;
    while (column + 1 < x.size() && std::abs(x[column] / scale[column]) != problem.x_size.scaled) ++column;
    fail<NumericalError>("the matrix is singular to working precision: unknown {} came out as {:.2g}", column,
                         x[column]);
  }

  [[noreturn]] void fail_on_right_hand_side(const double* given) const {
    const std::vector<double> b = vectors_.to_host(given);
    const auto bad = std::ranges::find_if(b, [](double value) { return !std::isfinite(value); });
    fail<NumericalError>("entry {} of the right-hand side is {}", bad - b.begin(), *bad);
  }

  const Factor& factor_;
  Side side_;
  RowSums norm_;
  Vectors& vectors_;
  Columns<double> residuals_;
};

}  // namespace

void refine(const Factor& factor, Side side, Vectors& vectors, Columns<const double> b, Columns<double> x) {
  Refinement refinement(factor, side, vectors);
  const std::int64_t batch_size = vectors.residuals().count;
  for (std::int64_t first = 0; first < b.count; first += batch_size) {
    const std::int64_t count = std::min(batch_size, b.count - first);
    refinement.solve({b[first], b.rows, count, b.stride}, {x[first], x.rows, count, x.stride});
  }
}

void require_in_range_of_float(double largest) {
  if (largest == 0 || std::isnormal(static_cast<float>(largest))) return;
  fail<NumericalError>("the solution's largest entry is {:.2g}, which is outside the range of float", largest);
}

}  // namespace lacuna::detail
