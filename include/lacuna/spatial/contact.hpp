// Contact and friction between triangles, as terms of an Energy.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include <lacuna/core/scalar.hpp>
#include <lacuna/numerics/energy.hpp>

namespace lacuna {

/// Lengths are in the units of the unknowns. A setting that is out of range is a UsageError.
struct ContactOptions {
  /// Surfaces repel each other where the gap between them is less than this. It must be given.
  double barrier_width = 0;
  /// A force for each length, as of a spring. It must be given.
  double stiffness = 0;
  /// The distance between two triangles at which their gap is zero.
  double thickness = 0;
  /// Coulomb's coefficient.
  double friction = 0;
  /// The most that surfaces which stick may creep in one `minimize`. By default it is 1% of `barrier_width`.
  std::optional<double> sticking_distance{};
};

namespace detail {
template <class T>
class ContactState;
}  // namespace detail

/// The contact of an Energy, which `add_contact` gives. The energy keeps its contact with or without this handle.
///
/// This is a handle: a copy is an alias. One thread may use it and its energy at a time.
template <class T>
class LACUNA_EXPORT Contact {
 public:
  /// A handle to nothing. Using it throws UsageError.
  Contact() = default;

  /// Tells that the unknowns have jumped to where they are now. The next `minimize` starts there: it does not look at
  /// the way from their last place, and friction does not count that way as sliding.
  void restart() const;

  // The next three throw UsageError if surfaces touch or intersect already.

  /// How many pairs of a point and a triangle, or of two edges, are within the barrier's width now.
  [[nodiscard]] std::int64_t pair_count() const;
  /// The least gap of those pairs, or infinity if there are none.
  [[nodiscard]] double smallest_gap() const;

  /// The share of `step`, from 0 to 1, by which the unknowns can move in a straight line with no collision. `minimize`
  /// calls this by itself. Throws UsageError if `step` and the unknowns differ in size.
  [[nodiscard]] double safe_step(const Array<Eigen::Vector3<T>>& step) const;

  /// These begin as in the options. Write to them, or enable their gradients.
  [[nodiscard]] Scalar<T> stiffness() const;
  [[nodiscard]] Scalar<T> friction() const;

 private:
  friend detail::Internals;
  Contact(const detail::EnergyHandle<T>& energy, const Array<Eigen::Vector3i>& triangles,
          const ContactOptions& options);
  [[nodiscard]] detail::ContactState<T>& state() const;

  detail::EnergyHandle<T> energy_;
};

/// Keeps the triangles, whose corners are nodes of the energy, from passing through each other (Li et al., "Incremental
/// Potential Contact", 2020). This adds the terms "contact" and "friction". Each evaluation of the energy finds their
/// elements by itself, and `minimize` never steps through a triangle.
///
/// An obstacle is made of triangles whose nodes are fixed. To move one, write its new place to the unknowns: `minimize`
/// carries fixed nodes there from where the last `minimize` left them, and they push what is in their way.
///
/// Throws UsageError for a node that is out of range, and if the energy has contact already. An evaluation or
/// `minimize` throws UsageError if triangles intersect or a body is inside the tetrahedra of another, and
/// NumericalError for a node that is not finite.
template <detail::Real T>
Contact<T> add_contact(const Energy<Eigen::Vector3<T>>& energy, const Array<Eigen::Vector3i>& triangles,
                       const ContactOptions& options) {
  return detail::Internals::make<Contact<T>>(detail::Internals::of(energy), triangles, options);
}

/// The faces that belong to only one of the tetrahedra. They face outward if the tetrahedra have positive volumes.
[[nodiscard]] LACUNA_EXPORT Array<Eigen::Vector3i> boundary_of(const Array<Eigen::Vector4i>& tetrahedra);

}  // namespace lacuna
