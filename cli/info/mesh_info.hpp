// `lacuna info` for meshes.
#pragma once

#include "cli/commands.hpp"

namespace lacuna::cli {

void describe_triangles(const InfoOptions& options);
void describe_tetrahedra(const InfoOptions& options);

}  // namespace lacuna::cli
