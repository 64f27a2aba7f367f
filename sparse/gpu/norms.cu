#include <cub/block/block_reduce.cuh>

#include "sparse/gpu/maximum.cuh"
#include "sparse/gpu/norms.hpp"
#include "sparse/gpu/view.cuh"

namespace lacuna::detail {

extern "C" __global__ void copy_diagonal(const CopyDiagonal job) {
  with_real(job.a.type, [&]<class T>(T) {
    for (const int i : each_index(job.size)) static_cast<T*>(job.diagonal)[i] = coeff<T>(job.a, i, i);
  });
}

extern "C" __global__ void largest_number(const MatrixReduction job) {
  Maximum largest;
  with_real(job.a.type, [&]<class T>(T) {
    for (const int k : each_index(job.a.size())) largest.offer(job.a.numbers<T>()[k]);
  });
  largest.publish(job.maximum);
}

extern "C" __global__ void largest_row_sum(const MatrixReduction job) {
  Maximum largest;
  with_real(job.a.type, [&]<class T>(T) {
    for (const int row : each_index(job.a.rows())) {
      double sum = 0;
      for_each_in_row<T>(job.a, row, [&](int /*column*/, double value) { sum += fabs(value); });
      largest.offer(sum);
    }
  });
  largest.publish(job.maximum);
}

extern "C" __global__ void sum_squares(const SumSquares job) {
  double sum = 0;
  with_real(job.a.type, [&]<class T>(T) {
    for (const int k : each_index(job.a.size())) {
      const double part = job.a.numbers<T>()[k] / job.unit;
      sum += part * part;
    }
  });
  using Reduction = cub::BlockReduce<double, SumSquares::threads>;
  __shared__ Reduction::TempStorage storage;
  sum = Reduction(storage).Sum(sum);
  if (threadIdx.x == 0) job.sums[blockIdx.x] = sum;
}

extern "C" __global__ void find_asymmetry(const MatrixReduction job) {
  Maximum differing;
  with_real(job.a.type, [&]<class T>(T) {
    for (const int k : each_index(job.a.size())) {
      const Place place(job.a, k);
      if (place.row == place.column) continue;
      if (job.a.numbers<T>()[k] != coeff<T>(job.a, place.column, place.row)) differing.flag(k);
    }
  });
  differing.publish(job.maximum);
}

}  // namespace lacuna::detail
