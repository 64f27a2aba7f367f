#include "examples/liquid/surface.hpp"

namespace liquid {
namespace {

/// The level set has a cell for each particle, and so two for each of the simulation's cells along an axis.
constexpr float cell_size = 0.5F;
constexpr float band_width = 4 * cell_size;

/// Large spheres close the gaps between the particles, and shrinking their union leaves it far smoother than that of
/// small spheres. A lone particle becomes a drop of the final radius.
constexpr float large_radius = 1.6F;
constexpr float final_radius = 0.45F;

}  // namespace

Surface::Surface(lc::Context& context) : context_(context) {
  lc::Layout<3> layout;
  phi_ = layout.root().hash().bitmasked(8).place<float>("surface", {.background = band_width, .interior = -band_width});
  tree_ = layout.finalize(context);
}

lc::TriangleMesh Surface::mesh_around(const lc::Array<Eigen::Vector3f>& particles) const {
  lc::level_set_from_particles(phi_, particles, large_radius, {.cell_size = cell_size});
  lc::redistance(phi_);
  lc::kernel(context_, "shrink",
             [&] { lc::for_each(phi_, [&](lc::Index<3> cell) { phi_[cell] += large_radius - final_radius; }); })();
  return lc::to_mesh(phi_);
}

}  // namespace liquid
