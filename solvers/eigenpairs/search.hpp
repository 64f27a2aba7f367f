#pragma once

#include <lacuna/solvers/eigenpairs.hpp>

#include "solvers/eigenpairs/pencil.hpp"

namespace lacuna::detail::spectrum {

/// Runs the Lanczos method until the inertia shows that no wanted eigenvalue is missing (Grimes, Lewis and Simon,
/// 1994). The options are in range, and M is semidefinite.
FoundEigenpairs search(Pencil& pencil, const EigenpairOptions& options);

}  // namespace lacuna::detail::spectrum
