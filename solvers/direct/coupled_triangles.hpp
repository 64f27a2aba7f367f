#pragma once

#include "solvers/direct/scaling.hpp"
#include "solvers/direct/symbolic.hpp"
#include "solvers/direct/triangles.hpp"

namespace lacuna::detail {

/// The factors of a block triangular matrix, from those of its diagonal blocks.
///
/// The true U of such a matrix would fill in. But with F for the entries outside the blocks, the equations
/// L y + F x = b and U x - inverse(D) y = 0 are one triangular system in twice as many unknowns, with no fill.
Triangles couple_blocks(Triangles blocks, const ScaledMatrix& matrix, const Symbolic& symbolic);

}  // namespace lacuna::detail
