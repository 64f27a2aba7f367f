#include "snode/storage/tree_storage.hpp"
#include "spatial/level_sets/redistance.hpp"
#include "spatial/level_sets/seams.hpp"

namespace lacuna::detail {

template <class T, int Axes>
void LevelSets<T, Axes>::combine(const Phi& phi, const Phi& other, Csg operation, const BandOptions& options) {
  using namespace level_sets;
  BandOptions sized = options;
  if (!options.cell_size && cell_size_of(Internals::of(phi)) == 0 && cell_size_of(Internals::of(other)) > 0)
    sized.cell_size = cell_size_of(Internals::of(other));
  // A side of a band that is narrower than the widest of `phi` leaves a gap in the result, which must be filled.
  const bool has_gaps = std::min({phi.background(), -phi.interior(), other.background(), -other.interior()}) <
                        std::max(phi.background(), -phi.interior());
  const Band<T, Axes> band("combine", phi, sized, {.scratch = has_gaps});
  const Band<T, Axes> operand("combine", phi, sized, {.scratch = false});
  band.load(phi);
  operand.load(other);

  band.unite(operand);
  band.sweep("level_set_combine", [&](const Index<Axes>& cell) {
    const Var<T> a = band.phi[cell];
    const Var<T> b = operand.phi[cell];
    band.phi[cell] = operation == Csg::union_ ? min(a, b) : max(a, operation == Csg::difference ? -b : b);
  });

  // What is left is the cells that are inactive in both.
  if (operation == Csg::intersection) {
    const Band<T, Axes> uncovered("combine", phi, sized, {.scratch = false});
    uncovered.topology.fill_inside_of(band.topology, Inactive::interior);
    uncovered.topology.fill_inside_of(operand.topology, Inactive::background);
    band.topology.fill_inside_of(uncovered.topology, Inactive::background);
  } else {
    band.topology.fill_inside_of(operand.topology,
                                 operation == Csg::union_ ? Inactive::interior : Inactive::background);
  }
  if (operation == Csg::union_) close_seams(band);
  if (has_gaps) rebuild_distances(band);
  band.store();
}

#define LACUNA_COMBINE(T, Axes) \
  template void LevelSets<T, Axes>::combine(const Phi&, const Phi&, Csg, const BandOptions&);
LACUNA_EACH_LEVEL_SET(LACUNA_COMBINE)

}  // namespace lacuna::detail
