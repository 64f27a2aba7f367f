#pragma once

#include <lacuna/io/vdb.hpp>

namespace lacuna::cli {

/// The built-in shape: a solid ring about the z axis, in sectors that hold 1 and 0 by turns.
Volume<float> make_torus(Context& context, const decltype(VdbReadOptions<float>::place_fields)& place_fields);

}  // namespace lacuna::cli
