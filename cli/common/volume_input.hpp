#pragma once

#include <lacuna/io/volume.hpp>

#include "cli/commands.hpp"

namespace lacuna::cli {

struct LoadedVolume {
  Volume<float> volume;
  /// A warning about the volume, to print once the work has succeeded; or empty.
  std::string warning{};
};

/// A grid of a VDB file, or the level set of a mesh of triangles.
LoadedVolume load_volume(Context& context, const VolumeInput& input, const PlaceFields<float>& place_fields);

}  // namespace lacuna::cli
