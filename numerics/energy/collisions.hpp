#pragma once

#include <optional>

#include <lacuna/core/array_handle.hpp>

namespace lacuna::detail::energy {

/// What an Energy and `minimize` ask of contact, which spatial/contact/ implements. Contact differs from other terms in
/// two ways: its elements follow from the positions, and a motion must be tested along its whole length, since the
/// energy at its two ends does not show that it has passed through a surface.
class Collisions {
 public:
  Collisions() = default;
  Collisions(const Collisions&) = delete;
  Collisions& operator=(const Collisions&) = delete;
  virtual ~Collisions() = default;

  /// Before an evaluation that the user has asked for. Throws if the unknowns are no place to evaluate contact at.
  virtual void check_unknowns() = 0;
  /// Before every evaluation: gives the terms the elements that they have at `x`.
  virtual void find_elements(const ArrayHandle& x) = 0;

  /// The share of `step`, at most 1, by which the nodes can move from `x`. Any smaller share is safe too.
  [[nodiscard]] virtual double safe_share(const ArrayHandle& x, const ArrayHandle& step) = 0;

  /// Throws unless a search can start from the unknowns. If their fixed components have been moved, and something is in
  /// the way, this gives the nodes from which the search must carry them there.
  [[nodiscard]] virtual std::optional<ArrayHandle> begin_search() = 0;
  /// Notes that the search has left the unknowns where they are.
  virtual void end_search() = 0;

  /// Newton's step is short wherever a barrier or static friction is stiff, however far off the minimum is. Only a step
  /// that is shorter than this, from the nodes of the last evaluation, shows that a search has converged.
  [[nodiscard]] virtual double resolution() const = 0;
  /// The largest coordinate of the nodes that this step moves by more than their own rounding, and far enough to matter
  /// to a barrier. It is infinite if there are none. While there are some, the rounding of a distant node excuses
  /// nothing.
  [[nodiscard]] virtual double reach_of_motion(const ArrayHandle& x, const ArrayHandle& step) const = 0;
  /// Whether this step of Newton's shows that a pair which sticks at `x` bears more than friction can. The step is then
  /// short only because it was found with the stiffness of sticking.
  [[nodiscard]] virtual bool breaks_loose(const ArrayHandle& x, const ArrayHandle& step) const = 0;
};

}  // namespace lacuna::detail::energy
