#pragma once

#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <lacuna/solvers/status.hpp>
#include <lacuna/tape/data_handle.hpp>

namespace lacuna {

enum class Optimizer {
  lbfgs,  ///< Limited-memory BFGS with a line search. The loss must be the same each time for the same inputs.
  adam,   ///< Kingma and Ba's method, which also suits a loss that is noisy or has kinks.
};

struct OptimizeProgress {
  int iterations = 0;
  /// How often the function has been recorded and run backward.
  int evaluations = 0;
  double loss = 0;
  /// The largest component of the gradient, apart from those that a bound holds.
  double residual = 0;
};

/// A setting that is out of range is a UsageError.
struct OptimizeOptions {
  Optimizer method = Optimizer::lbfgs;
  /// Bounds on every number of every input. `bounded` gives an input bounds of its own.
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
  /// Replaces the default tests, which work in any units, by a bound on the residual.
  std::optional<double> tolerance{};
  int max_iterations = 10000;
  /// For L-BFGS: how many steps it remembers. Each takes 16 bytes for each number of the inputs.
  int memory = 10;
  /// For Adam: about how far a number moves in one iteration.
  double learning_rate = 1e-3;
  /// For Adam: how much it keeps, in each iteration, of its means of the gradient and of the gradient's square.
  double gradient_decay = 0.9;
  double square_decay = 0.999;
  /// By default, all that the function changes is put back after each evaluation. With this set, each evaluation starts
  /// from what the last one left, as a solver's warm start may want. The function must then reset its own state.
  bool keep_changes = false;
  /// Called at the start and after each iteration, while the inputs hold the iterate. Returning false ends the search.
  std::function<bool(const OptimizeProgress&)> progress{};
};

/// Whatever the status, the inputs hold the last good iterate, and the figures describe that iterate.
struct [[nodiscard]] OptimizeReport : OptimizeProgress {
  Status status = Status::ok;
  /// What went wrong, in one line; or empty.
  std::string message{};

  [[nodiscard]] bool ok() const { return status == Status::ok; }
};

namespace detail {

/// One number for a whole input, or data with a number for each of the input's.
using Bound = std::variant<double, DataHandle>;

struct BoundedData {
  DataHandle data;
  Bound lower = -std::numeric_limits<double>::infinity();
  Bound upper = std::numeric_limits<double>::infinity();
};

template <class Handle>
concept HasGradient = requires(const Handle& handle) { handle.grad(); };

template <class Given, class Handle>
concept BoundOf = std::is_arithmetic_v<Given> || std::same_as<Given, Handle>;

}  // namespace detail

/// An Array, a Scalar or the active cells of a Field.
class OptimizeInput {
 public:
  template <detail::HasGradient Handle>
  OptimizeInput(const Handle& handle) : state_{detail::Internals::of(handle)} {}

 private:
  friend detail::Internals;
  detail::BoundedData state_;
};

/// An input with bounds of its own. Each is a number, which may be infinite, or data of the input's type and extents.
template <detail::HasGradient Handle, detail::BoundOf<Handle> Lower, detail::BoundOf<Handle> Upper>
[[nodiscard]] OptimizeInput bounded(const Handle& handle, const Lower& lower, const Upper& upper) {
  const auto erased = []<class Given>(const Given& bound) -> detail::Bound {
    if constexpr (std::is_arithmetic_v<Given>) {
      return static_cast<double>(bound);
    } else {
      return detail::DataHandle(detail::Internals::of(bound));
    }
  };
  OptimizeInput input(handle);
  detail::Internals::of(input).lower = erased(lower);
  detail::Internals::of(input).upper = erased(upper);
  return input;
}

namespace detail {

LACUNA_EXPORT OptimizeReport optimize(Context& context, const std::function<void()>& function, const ArrayHandle& loss,
                                      const std::vector<OptimizeInput>& inputs, const OptimizeOptions& options);

}  // namespace detail

/// Moves the inputs, within their bounds, to a local minimum of the `loss` that `function` computes. Each evaluation
/// zeroes the loss, records `function` and goes backward. At the end, all data is as one call of `function` leaves it
/// for the inputs that were found, and the inputs hold those values even if the function overwrites them.
///
/// Throws what Tape::record and Tape::backward do, and the inputs then hold the last good iterate. Throws UsageError
/// for an input that is not differentiable, that is listed twice, or whose bounds leave it no value.
template <class T>
OptimizeReport optimize(Context& context, const std::function<void()>& function, const Scalar<T>& loss,
                        const std::vector<OptimizeInput>& inputs, const OptimizeOptions& options = {}) {
  static_assert(std::floating_point<T>, "a loss is one float or double");
  return detail::optimize(context, function, detail::Internals::of(loss), inputs, options);
}

}  // namespace lacuna
