#pragma once

#include <lacuna/io.hpp>

namespace lacuna::cli {

/// Draws the plane of constant z nearest the middle of `bounds` that has an active cell, with x to the right and y up.
/// Active cells, which must be finite and inside `bounds`, run from blue at the plane's lowest value to pale yellow at
/// its highest. Inactive cells are black, or grey for the interior constant.
Image draw_slice(Context& context, const Field<float, 3>& values, const Box<3>& bounds);

}  // namespace lacuna::cli
