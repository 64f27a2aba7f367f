#pragma once

#include <lacuna/spatial/contact.hpp>

#include "numerics/energy/energy_state.hpp"
#include "spatial/contact/detector.hpp"
#include "spatial/contact/solids.hpp"

namespace lacuna::detail {

/// The contact of one Energy, which owns it.
///
/// Collision detection is hidden from a tape: it only chooses elements, and the energy is continuous where that choice
/// changes. What the terms read is recorded like any other data. So are `settled_` and `origin_`, the only state that
/// one search hands to the next, and a checkpoint therefore restores them.
template <class T>
class ContactState final : public energy::Collisions {
 public:
  using Nodes = Array<Eigen::Vector3<T>>;

  /// Adds the barrier to the energy.
  ContactState(EnergyState<T>& energy, Array<Eigen::Vector3i> triangles, const ContactOptions& options);

  void check_unknowns() override;
  void find_elements(const ArrayHandle& x) override;
  [[nodiscard]] double safe_share(const ArrayHandle& x, const ArrayHandle& step) override;
  [[nodiscard]] std::optional<ArrayHandle> begin_search() override;
  void end_search() override;
  [[nodiscard]] double resolution() const override;
  [[nodiscard]] double reach_of_motion(const ArrayHandle& x, const ArrayHandle& step) const override;
  [[nodiscard]] bool breaks_loose(const ArrayHandle& x, const ArrayHandle& step) const override;

  void restart();
  /// Throws UsageError if any surfaces intersect or touch at `x`.
  void require_apart(const ArrayHandle& x);
  /// At the unknowns.
  [[nodiscard]] const contact::NearPairs& near_pairs();
  [[nodiscard]] double thickness() const { return margins_.thickness; }

  Scalar<T> stiffness;
  Scalar<T> friction;

 private:
  /// That of the triangles and the fixed nodes as they are now.
  contact::Detector& detector();
  /// Those of the energy's terms as they are now. Call `detector` first.
  contact::Solids& solids();
  /// Says what touches, intersects or is buried at `x`, or is empty.
  [[nodiscard]] std::string find_fault(const contact::Points& x);
  /// A copy in `double`, which is a constant.
  [[nodiscard]] contact::Points points_of(const ArrayHandle& nodes) const;
  [[nodiscard]] contact::Points points_of(const Nodes& nodes) const { return points_of(Internals::of(nodes)); }
  /// Checks the two Scalars, and gives whether friction has any effect on a value or a derivative.
  [[nodiscard]] bool check_coefficients() const;
  /// Whether the next search goes on from `settled_`. If not, it starts afresh from the unknowns.
  [[nodiscard]] bool continues(bool has_friction);
  /// Sets `target` to the unknowns, with the fixed components of `settled_` if `goes_back`.
  void take_unknowns(const Nodes& target, bool goes_back) const;
  void lag_friction(bool has_friction);
  /// In a kernel: that of a pair, which is no less than its free nodes can resolve.
  [[nodiscard]] Double sticking_distance_of(const Index<4>& nodes) const;
  /// Adds a term over `pairs`, which must outlive it.
  using Potential = std::function<Double(const contact::Corners& x, const contact::Corners& rest, const Index<4>& nodes,
                                         const contact::Form& form)>;
  void add_term(const std::string& name, const contact::NearPairs& pairs, Potential potential);
  void set_pairs(const std::string& name, contact::NearPairs& target, const contact::NearPairs& pairs);

  EnergyState<T>& energy_;
  Context& context_;
  contact::Margins margins_;
  double sticking_distance_;
  Array<Eigen::Vector3i> triangles_;
  // What the detector was made from.
  std::unique_ptr<energy::Connectivity> known_triangles_;
  std::vector<int> known_fixed_;
  std::unique_ptr<contact::Detector> detector_;
  std::size_t known_terms_ = 0;
  std::vector<ArrayHandle> known_elements_;  // from which the solids were found
  std::optional<contact::Solids> solids_;

  Nodes rest_;     // where the nodes were when contact was added
  Nodes settled_;  // where the last search left them
  Nodes origin_;   // where the last search began, from which friction measures slip
  contact::NearPairs no_pairs_;
  contact::NearPairs barrier_pairs_;
  contact::NearPairs friction_pairs_;
  bool has_friction_term_ = false;  // it is added when first needed, which often saves compiling it
};

}  // namespace lacuna::detail
