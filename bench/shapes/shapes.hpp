#pragma once

#include "bench/linalg/problems.hpp"

namespace lacuna::bench {

/// Systems from 10 to a million unknowns, of the kinds that are not large meshes. All are exact and repeatable.
std::vector<DirectWorkload> shape_workloads();

}  // namespace lacuna::bench
