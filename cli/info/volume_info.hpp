#pragma once

#include <string_view>

#include <lacuna/io/volume.hpp>

#include "cli/commands.hpp"

namespace lacuna::cli {

/// `lacuna info` for a VDB file.
void describe_volumes(Context& context, const InfoOptions& options);

std::string_view name_of(VolumeKind kind);

}  // namespace lacuna::cli
