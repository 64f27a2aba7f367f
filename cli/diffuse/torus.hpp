#pragma once

#include <lacuna/io/volume.hpp>

namespace lacuna::cli {

/// The built-in shape: a solid ring about the z axis, in sectors that alternate between 1 and 0.
Volume<float> make_torus(Context& context, const PlaceFields<float>& place_fields);

}  // namespace lacuna::cli
