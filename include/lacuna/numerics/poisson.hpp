#pragma once

#include <memory>
#include <optional>
#include <type_traits>

#include <lacuna/snode/field.hpp>
#include <lacuna/solvers/iteration.hpp>
#include <lacuna/sparse/operands.hpp>

namespace lacuna {

namespace detail {
template <class T, int Axes>
class PoissonState;
}

/// The unknowns are the active cells of the pressure p that are not solid. For each such cell c,
///
///     diagonal p(c) + (the sum, over its faces, of weight (p(c) - p(neighbor))) / cell_size^2 = source(c).
///
/// A neighbor that is inactive and not solid is free surface, and its pressure is known. The fields here may belong to
/// any tree of the same context. At their own inactive cells, the value that a read gives is used.
template <detail::Real T, int Axes>
struct PoissonOptions {
  double cell_size = 1;
  /// Not negative. A step of implicit diffusion has 1 / (time step * diffusivity).
  double diagonal = 0;
  /// Added to `diagonal`, cell by cell.
  std::optional<Field<T, Axes>> cell_diagonal{};
  /// Nothing flows through the faces of a solid cell.
  std::optional<Field<bool, Axes>> solid{};
  /// Component a at cell c belongs to the face between c and the cell before it along axis a. Weights are not negative,
  /// and 0 closes a face. By default all are 1.
  std::optional<Field<Eigen::Vector<T, Axes>, Axes>> face_weights{};
  /// The pressure at free-surface cells. By default it is what reading p gives there: p's background or interior value.
  std::optional<Field<T, Axes>> surface_pressure{};
  /// Runs the multigrid cycle in `float` when T is `double`. The answer is as accurate either way.
  bool mixed_precision = true;
};

/// Solves Poisson's equation on the cells of a field, by conjugate gradients with a multigrid preconditioner.
///
/// A sealed pocket is a region with no free surface and no diagonal. Its pressure is determined only up to a constant,
/// and is given a mean of zero. If its sources do not add up to zero, the status is Status::incompatible and the
/// pressure is the least-squares solution.
///
/// Its functions throw MemoryError past the memory limit. One thread may use it at a time.
template <detail::Real T, int Axes>
class LACUNA_EXPORT PoissonSolver {
  static_assert(Axes == 2 || Axes == 3, "PoissonSolver supports 2 and 3 axes");

 public:
  explicit PoissonSolver(Context& context);
  PoissonSolver(PoissonSolver&& other) noexcept;
  PoissonSolver& operator=(PoissonSolver&& other) noexcept;
  ~PoissonSolver();

  /// Sets up the equation from the current data, reusing the memory of the last equation. Throws UsageError for a
  /// number in `options` that is out of range, and for face weights that end at the unknowns and so would close the
  /// upper faces. A bad value in a field is reported by `solve`.
  void prepare(const Field<T, Axes>& pressure, const PoissonOptions<T, Axes>& options = {});

  /// Writes the unknowns and no other cell. `source` may be `pressure` itself. Throws UsageError unless `pressure` has
  /// the active cells that `prepare` saw, and the fields of the options still give the same equation.
  IterationReport solve(const Field<T, Axes>& pressure, const Field<T, Axes>& source,
                        const IterationOptions& iteration = {});

  /// How many sealed pockets `prepare` found.
  [[nodiscard]] int sealed_pockets() const;

 private:
  std::unique_ptr<detail::PoissonState<T, Axes>> state_;
};

namespace detail {
/// Throws UsageError unless the field's tree and context are alive.
LACUNA_EXPORT Context& context_of(const FieldHandle& field);
}  // namespace detail

/// `prepare` and `solve` on a new PoissonSolver.
template <detail::Real T, int Axes>
IterationReport solve_poisson(const Field<T, Axes>& pressure, const Field<T, Axes>& source,
                              const IterationOptions& iteration = {},
                              const std::type_identity_t<PoissonOptions<T, Axes>>& options = {}) {
  PoissonSolver<T, Axes> solver(detail::context_of(detail::Internals::of(pressure)));
  solver.prepare(pressure, options);
  return solver.solve(pressure, source, iteration);
}

}  // namespace lacuna
