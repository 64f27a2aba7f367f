#include "cli/diffuse/torus.hpp"

#include <lacuna/lacuna.hpp>

namespace lacuna::cli {
namespace {

constexpr int ring_radius = 96;
constexpr int tube_radius = 14;
constexpr int reach = ring_radius + tube_radius;

/// sin(8 a), up to a positive factor, for the angle a of the point (x, y). Whole numbers keep its sign exact.
Double sin_eight_angles(Double x, Double y) {
  for (int doubling = 0; doubling < 2; ++doubling) {
    const Double real = x * x - y * y;
    y = 2 * x * y;
    x = real;
  }
  return x * y;
}

}  // namespace

Volume<float> make_torus(Context& context, const PlaceFields<float>& place_fields) {
  Volume<float> volume{.header = {.name = "torus", .kind = VolumeKind::fog},
                       .bounds = {{-reach, -reach, -tube_radius}, {reach + 1, reach + 1, tube_radius + 1}}};
  Layout<3> layout({.origin = {-128, -128, -128}});
  volume.cells = layout.root().pointer(2).pointer(16).bitmasked(8);
  volume.values = volume.cells.place<float>(volume.header.name);
  place_fields(volume.cells, {});
  volume.tree = layout.finalize(context);

  kernel(context, "torus", [&] {
    parallel_for(volume.bounds, [&](Int x, Int y, Int z) {
      const Double from_ring = sqrt(x * x + y * y) - ring_radius;
      if_(from_ring * from_ring + z * z <= tube_radius * tube_radius,
          [&] { volume.values(x, y, z) = select(sin_eight_angles(x, y) > 0, 1.0F, 0.0F); });
    });
  })();
  return volume;
}

}  // namespace lacuna::cli
