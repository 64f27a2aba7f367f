// The preconditioner: a V-cycle of red-black Gauss-Seidel sweeps over levels that are made by aggregation.
//
// A coarse operator is the Galerkin product for constant interpolation, weakened as in Braess, "Towards algebraic
// multigrid for elliptic problems of second order", 1995. It keeps the stencil's form and sees every weight and wall.
// A V-cycle is symmetric and positive definite whatever its coarse operators are; a W-cycle would not be.
#pragma once

#include <deque>

#include <lacuna/runtime/graph/graph.hpp>

#include "numerics/multigrid/stencil.hpp"

namespace lacuna::detail::multigrid {

/// The system A x = b of one level.
template <class T, int Axes>
struct Level {
  /// Places its fields.
  Level(const Aggregates<Axes>& grid, const Stencil<T, Axes>& stencil)
      : grid(grid),
        stencil(stencil),
        x(grid.template place<T>("correction")),
        b(grid.template place<T>("defect")),
        coarse_slot(grid.template place_one<int>("coarse slot")) {}

  /// In a kernel: sets b, and takes the first half of a sweep from x = 0.
  void start(const Site<Axes>& site, const Var<T>& value) const;
  void relax(Color color) const;

  const Aggregates<Axes>& grid;
  const Stencil<T, Axes>& stencil;
  Values<T, Axes> x;
  Values<T, Axes> b;
  Field<int, Axes> coarse_slot;
};

template <class T, int Axes>
class Hierarchy {
 public:
  Hierarchy(const Aggregates<Axes>& grid, const Stencil<T, Axes>& stencil) : finest_(grid, stencil) {}

  /// Coarsens the finest stencil as it is now, until no cell has a link.
  void build();

  [[nodiscard]] const Level<T, Axes>& finest() const { return finest_; }

  /// Sets x on the finest level, once each of its sites has had `Level::start`.
  void cycle() const { cycle_.run(); }

 private:
  struct Coarse {
    explicit Coarse(Context& context) : grid(context), stencil(grid), level(grid, stencil), transfer(context, 0) {}

    Aggregates<Axes> grid;
    WeightedStencil<T, Axes> stencil;
    Level<T, Axes> level;
    Array<T> transfer;  ///< for each slot
  };

  [[nodiscard]] const Level<T, Axes>& level(int depth) const { return depth == 0 ? finest_ : coarse_[depth - 1].level; }
  void coarsen(int depth);
  void visit(int depth) const;
  void restrict_defect(int depth) const;
  void add_correction(int depth) const;

  Level<T, Axes> finest_;
  std::deque<Coarse> coarse_;  ///< Those beyond `coarsest_` are kept for their memory.
  int coarsest_ = 0;
  Graph cycle_;
};

}  // namespace lacuna::detail::multigrid
