// Solving with iterative refinement, and the checks that every answer has to pass.
#include <cfloat>

#include "solvers/direct/factor.hpp"
#include "sparse/algebra.hpp"
#include "sparse/reduce.hpp"

namespace lacuna::detail {
namespace {

/// Right-hand sides that go through the factor together, so that it is read from memory once for all of them.
constexpr std::int64_t batch_size = 8;

/// The largest magnitude in a vector, as it is and in the units of the scaled matrix.
struct Size {
  double plain = 0;
  double scaled = 0;
};

/// One right-hand side on its way to an answer.
struct Problem {
  const double* b;
  double* x;
  Size b_size;
  Size x_size{};
  Size residual_size = b_size;
  double error = INFINITY;
  double forward_error = INFINITY;  ///< Relative, and estimated only where there is cause for doubt.
};

class Refinement {
 public:
  Refinement(const Factor& factor, Side side, std::int64_t count)
      : factor_(factor),
        context_(*factor.matrix.a.context),
        size_(factor.matrix.a.rows()),
        side_(side),
        norm_(factor.norms[static_cast<int>(side)]),
        equation_scale_(factor.matrix.equation_scale(side).data()),
        unknown_scale_(factor.matrix.unknown_scale(side).data()),
        largest_unknown_scale_(
            largest(context_, size_, vector_grain, [this](std::int64_t i) { return unknown_scale_[i]; })),
        residuals_(context_.memory(), size_ * std::min(count, batch_size), "a solve") {}

  void solve(Columns<const double> b, Columns<double> x) {
    std::vector<Problem> open;
    for (std::int64_t k = 0; k < b.count; ++k) {
      double* residual = residual_of(std::ssize(open));
      const Size size = measure([&, from = b[k], to = x[k]](std::int64_t i) {
        to[i] = 0;
        residual[i] = from[i];
        return Size{from[i], from[i] * equation_scale_[i]};
      });
      if (!std::isfinite(size.plain)) fail_on_right_hand_side(b[k]);
      if (size.plain > 0) open.push_back({b[k], x[k], size});
    }
    for (int step = 0; !open.empty(); ++step) {
      correct(open);
      std::int64_t kept = 0;
      for (Problem& problem : open) {
        if (!is_finished(problem, residual_of(kept), step)) open[kept++] = problem;
      }
      open.erase(open.begin() + kept, open.end());
    }
  }

 private:
  double* residual_of(std::int64_t k) { return residuals_.data() + k * size_; }

  /// The largest magnitudes of what `element(i)` returns.
  template <class Element>
  Size measure(const Element& element) const {
    const auto larger_size = [](const Size& a, const Size& b) {
      return Size{larger(a.plain, std::abs(b.plain)), larger(a.scaled, std::abs(b.scaled))};
    };
    const auto piece = [&](std::int64_t begin, std::int64_t end) {
      Size size;
      for (std::int64_t i = begin; i < end; ++i) size = larger_size(size, element(i));
      return size;
    };
    return reduce(context_, size_, vector_grain, Size{}, piece, larger_size);
  }

  /// Adds to each x the solution for its residual, which is brought near 1 to suit a factor of `float`.
  void correct(std::vector<Problem>& open) {
    const auto unit = [](const Problem& problem) {
      return std::ldexp(1.0, std::ilogb(std::clamp(problem.residual_size.scaled, DBL_MIN, 1 / DBL_MIN)));
    };
    for (std::int64_t k = 0; k < std::ssize(open); ++k) {
      context_.parallel_for(size_, vector_grain, [&, r = residual_of(k)](std::int64_t begin, std::int64_t end) {
        const double inverse = 1 / unit(open[k]);
        for (std::int64_t i = begin; i < end; ++i) r[i] = r[i] * equation_scale_[i] * inverse;
      });
    }
    factor_.backend->solve(side_, {residuals_.data(), size_, std::ssize(open)});
    for (std::int64_t k = 0; k < std::ssize(open); ++k) {
      open[k].x_size = measure([&, x = open[k].x, step = residual_of(k), size = unit(open[k])](std::int64_t i) {
        x[i] += step[i] * size * unknown_scale_[i];
        return Size{x[i], x[i] / unknown_scale_[i]};
      });
    }
  }

  /// Finds the residual of a problem, and decides whether another step is worth taking.
  bool is_finished(Problem& problem, double* residual, int step) const {
    require_modest_growth(problem);
    multiply<double>(factor_.matrix.a, side_, {problem.x, size_}, {residual, size_});
    problem.residual_size = measure([&](std::int64_t i) {
      residual[i] = problem.b[i] - residual[i];
      return Size{residual[i], residual[i] * equation_scale_[i]};
    });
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
  bool is_accurate(Problem& problem, const double* residual, bool may_go_on) const {
    constexpr double harmless_magnification = 1024;
    constexpr double harmless_growth = 1e11;
    constexpr double largest_error = 0.01;
    const double magnification = largest_unknown_scale_ * (problem.x_size.scaled / problem.x_size.plain);
    if (magnification <= harmless_magnification && growth(problem) <= harmless_growth) return true;
    const double error = factor_.estimate_error(side_, problem.b, problem.x, residual) / problem.x_size.plain;
    const double last_error = std::exchange(problem.forward_error, error);
    if (error > factor_.accuracy.acceptable && may_go_on && error < last_error / 2) return false;
    if (error <= largest_error) return true;
    fail<NumericalError>(
        "the matrix is singular to working precision: rounding moves the solution by {:.1e} times its size", error);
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
    const std::int64_t column = find_first(context_, size_, vector_grain, [&](std::int64_t i) {
      return std::abs(problem.x[i] / unknown_scale_[i]) == problem.x_size.scaled;
    });
    fail<NumericalError>("the matrix is singular to working precision: unknown {} came out as {:.2g}", column,
                         problem.x[column]);
  }

  [[noreturn]] void fail_on_right_hand_side(const double* b) const {
    const double* bad = std::find_if(b, b + size_, [](double value) { return !std::isfinite(value); });
    fail<NumericalError>("entry {} of the right-hand side is {}", bad - b, *bad);
  }

  const Factor& factor_;
  ContextState& context_;
  std::int64_t size_;
  Side side_;
  RowSums norm_;
  const double* equation_scale_;
  const double* unknown_scale_;
  double largest_unknown_scale_;
  Buffer<double> residuals_;
};

}  // namespace

void Factor::solve(Side side, Columns<const double> b, Columns<double> x) const {
  Refinement refinement(*this, side, b.count);
  for (std::int64_t first = 0; first < b.count; first += batch_size) {
    const std::int64_t count = std::min(batch_size, b.count - first);
    refinement.solve({b[first], b.rows, count, b.stride}, {x[first], x.rows, count, x.stride});
  }
}

}  // namespace lacuna::detail
