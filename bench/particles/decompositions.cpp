// One thread each on the CPU. Both sides read random matrices from memory and store one number that depends on every
// result.
#include <Eigen/Eigenvalues>
#include <Eigen/SVD>

#include <lacuna/numerics/decompositions.hpp>
#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>

#include "bench/workloads.hpp"

namespace lacuna::bench {
namespace {

constexpr int count = 1 << 16;

template <class Square>
std::vector<Square> random_matrices(int size) {
  std::vector<Square> matrices(size);
  for (Square& matrix : matrices) matrix.setRandom();
  return matrices;
}

struct SvdJob {
  static auto lacuna(const auto& matrix) {
    const auto [u, sigma, v] = svd(matrix);
    return u.sum() + sigma.sum() + v.sum();
  }

  template <class Square>
  static auto eigen(const Square& matrix) {
    const Eigen::JacobiSVD<Square> result(matrix, Eigen::ComputeFullU | Eigen::ComputeFullV);
    return result.matrixU().sum() + result.singularValues().sum() + result.matrixV().sum();
  }
};

struct SymmetricEigenJob {
  static auto lacuna(const auto& matrix) {
    const auto [values, vectors] = symmetric_eigen(matrix);
    return values.sum() + vectors.sum();
  }

  template <class Square>
  static auto eigen(const Square& matrix) {
    const Eigen::SelfAdjointEigenSolver<Square> result(Square((matrix + matrix.transpose()) / 2));
    return result.eigenvalues().sum() + result.eigenvectors().sum();
  }
};

template <class Job, class Square, int Count = count>
void with_lacuna(benchmark::State& state) {
  BenchContext context({.threads = 1});
  const Array<Square> matrices(context, random_matrices<Square>(Count));
  const Array<typename Square::Scalar> results(context, Count);
  const auto decompose =
      kernel(context, "decompose", [&] { for_each(matrices, [&](Int n) { results[n] = Job::lacuna(matrices[n]); }); });
  decompose();
  while (keep_running(state, context)) decompose();
  state.SetItemsProcessed(state.iterations() * Count);
}

template <class Job, class Square>
void with_eigen(benchmark::State& state) {
  const std::vector<Square> matrices = random_matrices<Square>(count);
  while (state.KeepRunning()) {
    for (const Square& matrix : matrices) benchmark::DoNotOptimize(Job::eigen(matrix));
  }
  state.SetItemsProcessed(state.iterations() * count);
}

const Workloads workloads{
    {"svd/float2x2/lacuna", with_lacuna<SvdJob, Eigen::Matrix2f>},
    {"svd/float2x2/eigen", with_eigen<SvdJob, Eigen::Matrix2f>},
    {"svd/float3x3/lacuna", with_lacuna<SvdJob, Eigen::Matrix3f>},
    {"svd/float3x3/eigen", with_eigen<SvdJob, Eigen::Matrix3f>},
    {"svd/double3x3/lacuna", with_lacuna<SvdJob, Eigen::Matrix3d>},
    {"svd/double3x3/eigen", with_eigen<SvdJob, Eigen::Matrix3d>},
    {"svd/one_float3x3/lacuna", with_lacuna<SvdJob, Eigen::Matrix3f, 1>, benchmark::kMicrosecond},
    {"symmetric_eigen/float3x3/lacuna", with_lacuna<SymmetricEigenJob, Eigen::Matrix3f>},
    {"symmetric_eigen/float3x3/eigen", with_eigen<SymmetricEigenJob, Eigen::Matrix3f>},
};

}  // namespace
}  // namespace lacuna::bench
