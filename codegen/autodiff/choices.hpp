// Detects a checkpointed step that takes other decisions when it is run again.
//
// Scatters on several threads round differently on each run. That is harmless unless a float decides *where* data goes,
// as in `y[i] = x[i + cast<int>(mass[0])]`: the second run may then move other elements than the first did. So each run
// hashes such decisions, and the checkpoint compares the hashes.
#pragma once

#include <optional>

#include "codegen/ir/ir.hpp"
#include "runtime/module/bindings.hpp"

namespace lacuna::detail::autodiff {

/// Adds code that sums a hash of the kernel's *choices* into a new Scalar, which becomes the last resource. Returns
/// nothing if the kernel makes no choices.
///
/// A choice is a conversion or a comparison of floats that leads to an index or a stored integer, or that decides
/// whether an element is copied to another place. Finding the cell for an interpolation is not a choice: the weights
/// come from the position minus the cell, so the result is continuous across the border between cells.
std::optional<ir::Function> hash_choices(const ir::Function& kernel, Bindings& bindings);

}  // namespace lacuna::detail::autodiff
