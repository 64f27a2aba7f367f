#pragma once

#include <lacuna/solvers/iteration.hpp>

#include "core/fail.hpp"
#include "core/recorder.hpp"

namespace lacuna::detail {

/// While this lives, a KrylovSolver is in its solve, where the caller's functions must not use it.
class Solving {
 public:
  explicit Solving(bool& is_busy) : is_busy_(is_busy) { is_busy_ = true; }
  Solving(const Solving&) = delete;
  Solving& operator=(const Solving&) = delete;
  ~Solving() { is_busy_ = false; }

  static void require_idle(bool is_busy) {
    if (is_busy) fail("a KrylovSolver was used from inside its own solve; make a second one");
  }

 private:
  bool& is_busy_;
};

/// Lets the progress callback be recorded: it is the caller's code, and no part of the solve that `unrecorded` hides.
inline IterationOptions with_open_callback(IterationOptions options, const Unrecorded& unrecorded) {
  if (!unrecorded.hides_anything() || !options.progress) return options;
  options.progress = [&unrecorded, callback = std::move(options.progress)](const IterationProgress& progress) {
    return unrecorded.openly([&] { return callback(progress); });
  };
  return options;
}

/// The options for the solves that differentiate a solve with `options`.
inline IterationOptions for_derivatives(const IterationOptions& options) {
  return {.tolerance = options.tolerance > 0 ? options.tolerance : std::nullopt,
          .max_iterations = std::max(options.max_iterations, IterationOptions().max_iterations)};
}

/// Throws NumericalError unless x is the solution or the least-squares answer, as both have derivatives.
inline void require_converged(const IterationReport& report, std::string_view what) {
  if (report.ok() || report.status == Status::incompatible) return;
  fail<NumericalError>("there is no derivative, because {} failed: {}", what, report.message);
}

}  // namespace lacuna::detail
