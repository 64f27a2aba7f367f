// In a kernel: the derivatives of a function of some floats, as ordinary values that can be differentiated again.
// Anything else that the function reads counts as constant, and the function may have no side effects.
#pragma once

#include <functional>
#include <vector>

#include <lacuna/runtime/trace/recording.hpp>

namespace lacuna::detail {

using LocalFunction = std::function<std::vector<Variable>(Variables inputs)>;

/// How a gradient treats the points where the chain rule fails. Each level costs several times as much as the one
/// before.
enum class Care {
  /// The whole kernel uses plain products. A derivative is then either the same as with `zeros_kept`, or NaN.
  unguarded,
  /// A zero times anything is zero. With this and `unguarded`, the function's value is NaN where ties need settling.
  zeros_kept,
  /// See codegen/autodiff/kinks/kinks.hpp.
  ties_settled,
};

/// Returns the function's one result, and then its derivative with respect to each input. Care::ties_settled needs
/// `identities`: an `int` that identifies each input, so that all functions of one unknown break their ties alike.
std::vector<Variable> record_gradient(Variables inputs, Care care, Variables identities, const LocalFunction& function);

/// The function's results, and then their derivatives along each direction, which has a number for each input.
std::vector<Variable> record_tangents(Variables inputs, Variables directions, const LocalFunction& function);

/// `count` consecutive variables.
std::vector<Variable> variables_from(Variable first, int count);

}  // namespace lacuna::detail
