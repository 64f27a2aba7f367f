// Scatters on several threads round differently on each run. That is harmless to a checkpoint, which runs its steps
// again, unless a float decides *where* data goes, as in `y[i] = x[i + cast<int>(mass[0])]`: the second run may then
// move other elements than the first did. So the steps hash those decisions, and the two runs are compared.
#pragma once

#include <optional>

#include "codegen/autodiff/bindings.hpp"
#include "codegen/ir/ir.hpp"

namespace lacuna::detail::autodiff {

/// Adds code that sums a hash of the kernel's *choices* in a new Scalar, its last resource. Nothing if it makes none.
///
/// A choice is a conversion or a comparison of floats that leads to an index or a stored integer, or that decides
/// whether an element is copied to another place. The cell of an interpolation is none: it is subtracted from its
/// position for the weights, so the result is the same on either side of a border between cells.
std::optional<ir::Function> hash_choices(const ir::Function& kernel, Bindings& bindings);

}  // namespace lacuna::detail::autodiff
