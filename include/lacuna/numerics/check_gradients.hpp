#pragma once

#include <functional>
#include <string>
#include <vector>

#include <lacuna/tape/data_handle.hpp>

namespace lacuna {

struct GradientCheckOptions {
  /// How many random directions to try for each input.
  int directions = 2;
  /// The largest relative error that passes. 0 means 1e-6, or 1e-2 if the input or the loss holds `float`s.
  double tolerance = 0;
  std::uint64_t seed = 0;
};

/// The result for one input, along the direction in which the two derivatives agree least.
struct InputCheck {
  std::string name;
  double derivative = 0;  ///< from the tape
  double difference = 0;  ///< the central difference that comes closest to `derivative`
  double step = 0;        ///< the step size of that difference
  double error = 0;       ///< relative to the usual size of the derivative along such a direction
  bool ok = false;
};

struct [[nodiscard]] GradientReport {
  std::vector<InputCheck> inputs;

  [[nodiscard]] LACUNA_EXPORT bool ok() const;
  /// A line for each input.
  [[nodiscard]] LACUNA_EXPORT std::string table() const;
};

/// An Array, a Scalar or a Field.
class GradientInput {
 public:
  template <class Handle>
    requires requires(const Handle& handle) { handle.grad(); }
  GradientInput(const Handle& handle) : state_(detail::Internals::of(handle)) {}

 private:
  friend detail::Internals;
  detail::DataHandle state_;
};

namespace detail {

LACUNA_EXPORT GradientReport check_gradients(Context& context, const std::function<void()>& function,
                                             const ArrayHandle& loss, const std::vector<GradientInput>& inputs,
                                             const GradientCheckOptions& options);

}  // namespace detail

/// Compares the gradients of `loss` after `function` with central differences along random directions, over a range of
/// step sizes. It calls `function` a few dozen times for each input, and then leaves all data, topologies and
/// gradients as it found them, also if it throws.
///
/// Throws what Tape::record and Tape::backward do, and UsageError for an input that is not differentiable.
template <class T>
GradientReport check_gradients(Context& context, const std::function<void()>& function, const Scalar<T>& loss,
                               const std::vector<GradientInput>& inputs, const GradientCheckOptions& options = {}) {
  return detail::check_gradients(context, function, detail::Internals::of(loss), inputs, options);
}

}  // namespace lacuna
