// Norms, the diagonal and the test of symmetry, on the GPU.
#include "sparse/gpu/norms.hpp"

#include <cmath>
#include <numeric>

#include "sparse/gpu/algebra.hpp"
#include "sparse/gpu/maxima.hpp"

extern "C" const char lacuna_norms_ptx[];

namespace lacuna::detail {
namespace {

Maxima reduce_matrix(const GpuCsr& a, const char* routine, std::int64_t count) {
  Maxima maxima(*a.context);
  a.gpu().run(Routine<MatrixReduction>{lacuna_norms_ptx, routine}, grid_for(count), {a.view(), maxima.data()});
  return maxima;
}

double infinity_norm(const GpuCsr& a) { return reduce_matrix(a, "largest_row_sum", a.rows()).magnitudes()[0]; }

/// The grid follows from the size alone, and the host adds its sums in order, so the bits are the same on any GPU.
double frobenius_norm(const GpuCsr& a) {
  const double unit = reduce_matrix(a, "largest_number", a.size()).magnitudes()[0];
  if (unit == 0 || !std::isfinite(unit)) return unit;
  constexpr std::int64_t most_blocks = 1024;
  const Grid grid{std::min(divide_up(a.size(), SumSquares::threads), most_blocks), SumSquares::threads};
  const GpuBuffer<double> sums(*a.context, grid.blocks, "a norm");
  a.gpu().run(Routine<SumSquares>{lacuna_norms_ptx, "sum_squares"}, grid, {a.view(), unit, sums.data()});
  std::vector<double> parts(grid.blocks);
  sums.download(parts);
  return unit * std::sqrt(std::accumulate(parts.begin(), parts.end(), 0.0));
}

}  // namespace

void copy_diagonal(const GpuCsr& a, void* diagonal) {
  const int size = std::min(a.rows(), a.columns());
  a.gpu().run(Routine<CopyDiagonal>{lacuna_norms_ptx, "copy_diagonal"}, grid_for(size), {a.view(), size, diagonal});
}

double norm(const GpuCsr& a, Norm kind) {
  switch (kind) {
    case Norm::frobenius: return frobenius_norm(a);
    case Norm::one: return infinity_norm(transpose(a));
    case Norm::infinity: return infinity_norm(a);
  }
  fail("{} is not a Norm", static_cast<int>(kind));
}

bool is_symmetric(const GpuCsr& a) {
  return a.rows() == a.columns() && !reduce_matrix(a, "find_asymmetry", a.size()).first_flagged();
}

}  // namespace lacuna::detail
