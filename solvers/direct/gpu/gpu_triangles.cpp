#include "solvers/direct/gpu/gpu_triangles.hpp"

#include "solvers/direct/gpu/routines.hpp"
#include "sparse/gpu/transfer.hpp"

extern "C" const char lacuna_solver_ptx[];

namespace lacuna::detail {
namespace {

constexpr Routine<Permute> gather_lines{lacuna_solver_ptx, "gather_lines"};
constexpr Routine<Permute> scatter_lines{lacuna_solver_ptx, "scatter_lines"};
constexpr Routine<DivideByPivots> divide_by_pivots{lacuna_solver_ptx, "divide_by_pivots"};

constexpr std::string_view for_triangles = "the factor on the card";

}  // namespace

GpuTriangles::GpuTriangles(const Triangles& triangles)
    : context_(*triangles.sides.front().matrix.context),
      pivots_(context_, std::span(triangles.pivots), for_triangles),
      in_(context_, pivots_.size(), for_triangles),
      out_(context_, pivots_.size(), for_triangles),
      sides_(triangles.sides.size()) {
  for (std::size_t side = 0; side < sides_.size(); ++side) {
    sides_[side].matrix = upload(triangles.sides[side].matrix);
    sides_[side].lines = {context_, std::span(triangles.sides[side].lines), for_triangles};
  }
}

TriangularSolve& GpuTriangles::solve_with(const Triangle& triangle, Side side) const {
  return *triangle.solves[static_cast<int>(side)].get(
      [&] { return cusparse_of(context_).prepare_solve(triangle.matrix.view(), side, in_.data(), out_.data()); });
}

void GpuTriangles::solve(Side side, double* x) const {
  const Triangle& first = side == Side::plain ? sides_.front() : sides_.back();
  const Triangle& second = side == Side::plain ? sides_.back() : sides_.front();
  TriangularSolve& forward = solve_with(first, Side::transposed);
  TriangularSolve& backward = solve_with(second, Side::plain);

  Gpu& gpu = *context_.gpu();
  const auto size = static_cast<int>(pivots_.size());
  const Gpu::Lock gpu_lock(gpu);  // so that no other solve is queued among these
  gpu.run(gather_lines, grid_for(size), {size, first.lines.data(), x, in_.data()});
  forward.apply();
  gpu.run(divide_by_pivots, grid_for(size), {size, pivots_.data(), out_.data(), in_.data()});
  backward.apply();
  gpu.run(scatter_lines, grid_for(size), {size, second.lines.data(), out_.data(), x});
}

}  // namespace lacuna::detail
