// In a kernel: derivatives of a function of some floats, as ordinary values that can be differentiated again. All else
// that the function reads is constant to them, and it may change nothing.
#pragma once

#include <functional>
#include <vector>

#include <lacuna/codegen/trace/recording.hpp>

namespace lacuna::detail {

using LocalFunction = std::function<std::vector<Variable>(Variables inputs)>;

/// How much a gradient does about the points where the chain rule fails. Each costs several times the one before.
enum class Care {
  /// It takes plain products, in the whole kernel. A derivative is then either that of `zeros_kept` or NaN.
  hasty,
  /// A zero times anything is zero. With this and `hasty`, the function's value is NaN where ties need settling.
  zeros_kept,
  /// See codegen/autodiff/kinks/kinks.hpp.
  ties_settled,
};

/// The function's one result, and then its derivative by each input. Care::ties_settled needs `identities`: an `int`
/// for each input that names it, so that all functions of one unknown break their ties alike.
std::vector<Variable> record_gradient(Variables inputs, Care care, Variables identities, const LocalFunction& function);

/// The function's results, and then their derivatives along each direction, which has a number for each input.
std::vector<Variable> record_tangents(Variables inputs, Variables directions, const LocalFunction& function);

/// `count` variables in a row.
std::vector<Variable> variables_from(Variable first, int count);

}  // namespace lacuna::detail
