#pragma once

#include "solvers/direct/backend.hpp"

namespace lacuna::detail {

/// LLT, LDLT and LU on dense fronts, in parallel. T is the number type of the factor.
template <class T>
std::unique_ptr<Backend> make_multifrontal(const BackendSetup& setup);

}  // namespace lacuna::detail
