// Narrow-band level sets, with 2 or 3 axes. A level set is a field whose background is positive and whose interior is
// negative: a body is where it is below zero. The active cells, the *band*, are those whose distance from the surface
// lies between the two constants. Cell c is at the position c * cell_size.
//
// Call these functions from the host, while no other thread changes their data. They throw UsageError for a field that
// is no level set and for NaN, and then leave the field as it was. They throw MemoryError past the memory limit.
#pragma once

#include <functional>
#include <optional>
#include <type_traits>

#include <lacuna/core/array.hpp>
#include <lacuna/core/mesh.hpp>
#include <lacuna/core/scalar.hpp>
#include <lacuna/runtime/trace/reference.hpp>
#include <lacuna/snode/field.hpp>

namespace lacuna {

struct BandOptions {
  /// The side of a cell, in the unit of the positions, radii, velocities and the field's values. A field remembers it,
  /// so the default is the size that the field has, or else 1. Only a call that replaces the body may give another.
  std::optional<double> cell_size{};
  /// Cuts off whatever part of the body leaves a bounded layout. Otherwise that is a UsageError.
  bool clip = false;
  /// A cell that leaves the band stays active if another field of its node has a value there. This deactivates it, and
  /// so resets those fields.
  bool reset_other_fields = false;
  /// For `sample_level_set`: a promise that the formula changes by at most this much for each unit of length, which is
  /// 1 for a distance. The formula is then evaluated only near the surface, and not in every cell of the box.
  std::optional<double> max_slope{};
};

/// The operations of constructive solid geometry.
enum class Csg { union_, intersection, difference };

/// Where the values that are to be extended are known: in the body, out of it, or on both sides next to its surface.
enum class KnownSide { inside, outside, surface };

namespace detail {

template <class T, int Axes>
concept LevelSetType = (std::same_as<T, float> || std::same_as<T, double>) && (Axes == 2 || Axes == 3);

enum class BodyMeasure { volume, area };

/// The work of the public functions below, which other languages can call too.
template <class T, int Axes>
struct LACUNA_EXPORT LevelSets {
  using Phi = Field<T, Axes>;
  using Formula = std::function<Var<T>(const Vector<T, Axes>&)>;
  using Velocity = std::function<Vector<T, Axes>(const Vector<T, Axes>&)>;

  struct Spheres {
    Array<Eigen::Vector<T, Axes>> centers;
    double radius = 0;                ///< of all, unless there are `radii`
    std::optional<Array<T>> radii{};  ///< one for each center
  };

  /// A field of numbers or vectors, and the traced accesses to one of its components.
  struct Components {
    FieldHandle field;
    int count = 1;
    std::function<Var<T>(const Index<Axes>&, int)> load{};
    std::function<void(const Index<Axes>&, int, const Var<T>&)> store{};
  };

  static void sample(const Phi& phi, const Box<Axes>& box, const Formula& formula, const BandOptions& options);
  static void from_spheres(const Phi& phi, const Spheres& spheres, const BandOptions& options);
  static void combine(const Phi& phi, const Phi& other, Csg operation, const BandOptions& options);
  static void advect(const Phi& phi, const Velocity& velocity, double duration, const BandOptions& options);
  static void redistance(const Phi& phi, const BandOptions& options);
  static void extend(const Components& values, const Phi& phi, KnownSide known, const BandOptions& options);
  static double measure(const Phi& phi, BodyMeasure what, const BandOptions& options);
  static void measure(const Phi& phi, BodyMeasure what, const Scalar<T>& result, const BandOptions& options);
  static Mesh<Axes> to_mesh(const Phi& phi, const BandOptions& options);
};

}  // namespace detail

/// Replaces the body with the cells of `box` at which `formula(position)`, which is traced as in a kernel, is negative.
/// If the formula is a signed distance near the surface, the band gets its values. Otherwise it gets the distance to
/// the formula's zeros.
template <class T, int Axes, class Formula>
  requires detail::LevelSetType<T, Axes>
void sample_level_set(const Field<T, Axes>& phi, const std::type_identity_t<Box<Axes>>& box, Formula formula,
                      const BandOptions& options = {}) {
  const auto converted = [&](const Vector<T, Axes>& position) -> Var<T> { return formula(position); };
  detail::LevelSets<T, Axes>::sample(phi, box, converted, options);
}

/// Replaces the body with the union of spheres. A cell gets the least of its signed distances to them.
template <class T, int Axes>
  requires detail::LevelSetType<T, Axes>
void level_set_from_particles(const Field<T, Axes>& phi, const Array<Eigen::Vector<T, Axes>>& centers, double radius,
                              const BandOptions& options = {}) {
  detail::LevelSets<T, Axes>::from_spheres(phi, {.centers = centers, .radius = radius}, options);
}

template <class T, int Axes>
  requires detail::LevelSetType<T, Axes>
void level_set_from_particles(const Field<T, Axes>& phi, const Array<Eigen::Vector<T, Axes>>& centers,
                              const Array<T>& radii, const BandOptions& options = {}) {
  detail::LevelSets<T, Axes>::from_spheres(phi, {.centers = centers, .radii = radii}, options);
}

/// Combines the body of `phi` with that of `other`, which may have any layout and is not changed. Near a crease the
/// values are smaller than the distance, until `redistance`.
template <class T, int Axes>
  requires detail::LevelSetType<T, Axes>
void combine(const Field<T, Axes>& phi, const Field<T, Axes>& other, Csg operation, const BandOptions& options = {}) {
  detail::LevelSets<T, Axes>::combine(phi, other, operation, options);
}

/// Moves the surface with `velocity(position)`, which is traced as in a kernel, in as many steps as that takes. The
/// duration may be negative. The values are distances afterwards.
template <class T, int Axes, class Velocity>
  requires detail::LevelSetType<T, Axes>
void advect_level_set(const Field<T, Axes>& phi, Velocity velocity, double duration, const BandOptions& options = {}) {
  const auto converted = [&](const Vector<T, Axes>& position) -> Vector<T, Axes> {
    return detail::map_coefficients(velocity(position), [](const auto& x) { return Var<T>(x); });
  };
  detail::LevelSets<T, Axes>::advect(phi, converted, duration, options);
}

/// Makes the values the signed distance to the surface, and the band complete. No cell changes its sign.
template <class T, int Axes>
  requires detail::LevelSetType<T, Axes>
void redistance(const Field<T, Axes>& phi, const BandOptions& options = {}) {
  detail::LevelSets<T, Axes>::redistance(phi, options);
}

/// Carries `values`, numbers or vectors of T in any tree, from the cells next to the surface along its normals. Writes
/// the cells of the band of `phi` at which the values are not `known`.
template <class Value, class T, int Axes>
  requires detail::LevelSetType<T, Axes> && (std::same_as<Value, T> || std::same_as<typename Value::Scalar, T>)
void extend_along_normals(const Field<Value, Axes>& values, const Field<T, Axes>& phi,
                          KnownSide known = KnownSide::inside, const BandOptions& options = {}) {
  typename detail::LevelSets<T, Axes>::Components components{.field = detail::Internals::of(values)};
  if constexpr (std::same_as<Value, T>) {
    components.load = [&](const Index<Axes>& cell, int) -> Var<T> { return values[cell]; };
    components.store = [&](const Index<Axes>& cell, int, const Var<T>& x) { values[cell] = x; };
  } else {
    components.count = Value::SizeAtCompileTime;
    components.load = [&](const Index<Axes>& cell, int k) -> Var<T> { return values[cell][k]; };
    components.store = [&](const Index<Axes>& cell, int k, const Var<T>& x) { values[cell][k] = x; };
  }
  detail::LevelSets<T, Axes>::extend(components, phi, known, options);
}

/// The volume inside the mesh of `to_mesh`; with two axes, the area.
template <class T, int Axes>
  requires detail::LevelSetType<T, Axes>
[[nodiscard]] double enclosed_volume(const Field<T, Axes>& phi, const BandOptions& options = {}) {
  return detail::LevelSets<T, Axes>::measure(phi, detail::BodyMeasure::volume, options);
}

/// The area of the mesh of `to_mesh`; with two axes, the length.
template <class T, int Axes>
  requires detail::LevelSetType<T, Axes>
[[nodiscard]] double surface_area(const Field<T, Axes>& phi, const BandOptions& options = {}) {
  return detail::LevelSets<T, Axes>::measure(phi, detail::BodyMeasure::area, options);
}

/// These two write to a Scalar, through which a gradient can pass.
template <class T, int Axes>
  requires detail::LevelSetType<T, Axes>
void enclosed_volume(const Field<T, Axes>& phi, const Scalar<T>& volume, const BandOptions& options = {}) {
  detail::LevelSets<T, Axes>::measure(phi, detail::BodyMeasure::volume, volume, options);
}

template <class T, int Axes>
  requires detail::LevelSetType<T, Axes>
void surface_area(const Field<T, Axes>& phi, const Scalar<T>& area, const BandOptions& options = {}) {
  detail::LevelSets<T, Axes>::measure(phi, detail::BodyMeasure::area, area, options);
}

/// The surface, by marching cubes: closed, manifold and facing out, whatever the values. Zero, and what is zero but for
/// rounding, counts as outside. The edges of a flat face across an axis stay sharp. With two axes, the result has
/// segments in the plane z = 0, with the body on their left.
template <class T, int Axes>
  requires detail::LevelSetType<T, Axes>
[[nodiscard]] Mesh<Axes> to_mesh(const Field<T, Axes>& phi, const BandOptions& options = {}) {
  return detail::LevelSets<T, Axes>::to_mesh(phi, options);
}

}  // namespace lacuna
