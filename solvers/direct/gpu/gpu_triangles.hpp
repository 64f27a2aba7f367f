#pragma once

#include "solvers/direct/triangles.hpp"
#include "sparse/gpu/gpu_csr.hpp"

namespace lacuna::detail {

/// Triangles on the GPU, where cuSPARSE solves with them. Each triangle is analyzed on first use.
class GpuTriangles {
 public:
  explicit GpuTriangles(const Triangles& triangles);

  /// As Backend::solve, for one vector on the GPU. It does not wait. Safe from several threads.
  void solve(Side side, double* x) const;

 private:
  struct Triangle {
    GpuCsr matrix;
    GpuBuffer<int> lines;
    std::array<Lazy<std::unique_ptr<TriangularSolve>>, 2> solves;  ///< For each Side.
  };

  [[nodiscard]] TriangularSolve& solve_with(const Triangle& triangle, Side side) const;

  ContextState& context_;
  GpuBuffer<PivotRow> pivots_;
  // An analysis is for one pair of vectors, so every solve goes through these.
  GpuBuffer<double> in_;
  GpuBuffer<double> out_;
  std::vector<Triangle> sides_;
};

}  // namespace lacuna::detail
