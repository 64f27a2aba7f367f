// Restates a function so that ordinary differentiation is exact wherever its formulas are smooth, ties or no ties.
//
// The values do not change. Alongside them runs a copy of the code on one smooth piece, which jets.hpp chooses. Each
// value that depends on a tie takes its derivative from that copy. A value with a true kink, a jump or an unbounded
// derivative keeps the conventions of partials.hpp instead. For y = max(x, 0) + min(x, 0), in outline:
//
//     piece = select(d > 0, x, 0) + select(d < 0, x, 0)         where d is the direction in which x moves
//     y     = straight_through(y, select(x == 0 && y is smooth, piece, y))
#pragma once

#include "codegen/autodiff/kinks/kinks.hpp"

namespace lacuna::detail::autodiff {

/// Which derivative is to be taken.
enum class Settling : std::uint8_t {
  /// The inputs move in a fixed generic direction.
  first_derivative,
  /// Forward mode over reverse mode. The inputs move along their tangents, on which all kernels agree.
  second_along_tangent,
  /// A whole Hessian, with no gradient. The direction is generic, and even a true kink takes the chosen piece.
  hessian,
};

/// The result takes an extra i32 argument for each argument among the `inputs`, which identifies that input. Inputs
/// with the same identity move in the same direction, in any function.
ir::Function settle_ties(const ir::Function& function, const Inputs& inputs, Settling settling);

}  // namespace lacuna::detail::autodiff
