#include "solvers/direct/gpu/routines.hpp"
#include "solvers/direct/precise_residual.hpp"
#include "sparse/gpu/maximum.cuh"
#include "sparse/gpu/view.cuh"

namespace lacuna::detail {
namespace {

/// Finds the largest magnitudes of the two numbers that `element(i)` returns.
template <class Element>
__device__ void measure(const RefinementStep& job, Element element) {
  Maximum plain;
  Maximum scaled;
  for (const int i : each_index(job.size)) {
    const double2 numbers = element(i);
    plain.offer(numbers.x);
    scaled.offer(numbers.y);
  }
  plain.publish(job.maxima);
  scaled.publish(job.maxima + 1);
}

}  // namespace

extern "C" __global__ void gather_lines(const Permute job) {
  for (const int i : each_index(job.size)) job.target[i] = job.lines[i] < 0 ? 0 : job.source[job.lines[i]];
}

extern "C" __global__ void scatter_lines(const Permute job) {
  for (const int i : each_index(job.size)) {
    if (job.lines[i] >= 0) job.target[job.lines[i]] = job.source[i];
  }
}

extern "C" __global__ void divide_by_pivots(const DivideByPivots job) {
  for (const int i : each_index(job.size)) {
    const PivotRow pivot = job.pivots[i];
    const double own = job.source[i];
    job.target[i] = (pivot.partner == 0 ? own : pivot.weight * own - job.source[i + pivot.partner]) / pivot.divisor;
  }
}

extern "C" __global__ void start_refinement(const RefinementStep job) {
  measure(job, [&](int i) {
    const double b = job.b[i];
    job.x[i] = 0;
    job.residual[i] = b;
    return double2{b, b * job.equation_scale[i]};
  });
}

extern "C" __global__ void scale_residual(const RefinementStep job) {
  for (const int i : each_index(job.size)) job.residual[i] = job.residual[i] * job.equation_scale[i] * job.factor;
}

extern "C" __global__ void advance_solution(const RefinementStep job) {
  measure(job, [&](int i) {
    const double x = job.x[i] += job.source[i] * job.factor * job.unknown_scale[i];
    return double2{x, x / job.unknown_scale[i]};
  });
}

/// The residual holds A x before this.
extern "C" __global__ void finish_residual(const RefinementStep job) {
  measure(job, [&](int i) {
    const double residual = job.residual[i] = job.b[i] - job.residual[i];
    return double2{residual, residual * job.equation_scale[i]};
  });
}

/// The source solves the scaled matrix.
extern "C" __global__ void measure_solution(const RefinementStep job) {
  measure(job, [&](int i) { return double2{job.source[i] * job.unknown_scale[i], job.source[i]}; });
}

extern "C" __global__ void find_error_sources(const FindErrorSources job) {
  for (const int row : each_index(job.a.rows())) {
    PreciseResidual sum(job.b[row]);
    for_each_in_row<double>(job.a, row, [&](int column, double value) { sum.subtract(value, job.x[column]); });
    job.residual[row] = sum.value();
    job.present[row] = sum.value() * job.equation_scale[row];
    job.inherent[row] = job.noise[row] * (sum.terms() * job.equation_scale[row]);
  }
}

extern "C" __global__ void widen(const Widen job) {
  for (const int i : each_index(job.size)) job.target[i] = job.source[i];
}

extern "C" __global__ void narrow(const Narrow job) {
  Maximum largest;
  for (const int i : each_index(job.size)) {
    largest.offer(job.source[i]);
    job.target[i] = static_cast<float>(job.source[i]);
  }
  largest.publish(job.maximum);
}

}  // namespace lacuna::detail
