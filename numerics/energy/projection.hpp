// The Hessians of single elements, as a term keeps them: in an array with a row for each block.
#pragma once

#include <functional>

#include <lacuna/runtime/trace/var.hpp>

#include "numerics/energy/connectivity.hpp"

namespace lacuna::detail::energy {

/// In a kernel. `entry` takes a row and a column of the whole symmetric matrix.
void store_hessian(const Connectivity& elements, const ArrayHandle& blocks, const Int& element,
                   const std::function<Variable(int, int)>& entry);

/// Replaces each by the nearest positive semi-definite matrix. The two arrays may be one.
template <class T>
void project_hessians(const Connectivity& elements, const ArrayHandle& source, const ArrayHandle& target);

}  // namespace lacuna::detail::energy
