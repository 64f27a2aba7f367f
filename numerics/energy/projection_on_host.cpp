#include "core/platform/processor.hpp"
#include "numerics/energy/eigenproblems.hpp"
#include "numerics/energy/projection.hpp"

namespace lacuna::detail::energy {
namespace {

/// Projects the Hessians of as many elements as a Pack has lanes.
template <class T>
class Projector {
 public:
  using Real = Pack<T>;

  Projector(const Connectivity& elements, int node_size, std::int64_t capacity)
      : elements_(elements),
        node_size_(node_size),
        n_(elements.corners() * node_size),
        capacity_(capacity),
        problems_(n_),
        original_(n_ * n_),
        row_sizes_(n_) {}

  /// Both pointers are to the first block of the first element. Lanes from `count` on repeat the last element.
  void project(const T* source, T* target, int count) {
    const int stride = node_size_ * node_size_;
    for_each_entry([&](Real& entry, std::int64_t place) {
      for (int lane = 0; lane < Real::lanes; ++lane)
        entry.set(lane, source[place + std::min(lane, count - 1) * stride]);
    });
    for_each_lower([&](const Real& entry, int row, int column) { original_[column * n_ + row] = entry; });
    const Real scale = normalize();
    problems_.solve();
    rebuild(scale);
    for_each_entry([&](const Real& entry, std::int64_t place) {
      for (int lane = 0; lane < count; ++lane) target[place + lane * stride] = entry.get(lane);
    });
  }

 private:
  /// Calls `visit(entry of the lower triangle, its place in the array of blocks)` for each number of each block.
  void for_each_entry(const auto& visit) {
    for_each_block(elements_, node_size_, [&](int block, int top, int left) {
      std::int64_t place = block * capacity_ * node_size_ * node_size_;
      for (int column = left; column < left + node_size_; ++column) {
        for (int row = top; row < top + node_size_; ++row)
          visit(problems_.at(std::max(row, column), std::min(row, column)), place++);
      }
    });
  }

  void for_each_lower(const auto& visit) {
    for (int column = 0; column < n_; ++column) {
      for (int row = column; row < n_; ++row) visit(problems_.at(row, column), row, column);
    }
  }

  /// Brings the largest entry to 1, and returns the factor that undoes that.
  Real normalize() {
    std::ranges::fill(row_sizes_, Real());
    for_each_lower([&](const Real& entry, int row, int column) {
      row_sizes_[row] = max(row_sizes_[row], abs(entry));
      row_sizes_[column] = max(row_sizes_[column], abs(entry));
    });
    Real scale = std::numeric_limits<T>::min();
    for (const Real& size : row_sizes_) scale = max(scale, size);
    const Real shrink = 1 / scale;
    for_each_lower([&](Real& entry, int, int) { entry *= shrink; });
    return scale;
  }

  /// The matrix again, without its negative eigenvalues: either the sum of the positive part, or the original less the
  /// negative part. Rounding errors follow the size of the part that is summed, so that is the smaller one. Errors of
  /// the size of a stiff spring's would hide the inertia of its ends. A row of zeros stays one.
  void rebuild(const Real& scale) {
    Real trace;
    for (int k = 0; k < n_; ++k) trace += problems_.value(k);
    const typename Real::Mask subtracts = trace > 0;
    for (int k = 0; k < n_; ++k) {
      const Real weight = sqrt(max(select(subtracts, -problems_.value(k), problems_.value(k)), 0));
      Real* const vector = problems_.vector(k);
      for (int row = 0; row < n_; ++row) vector[row] = select(row_sizes_[row] > 0, weight * vector[row], 0);
    }
    for_each_lower([&](Real& entry, int row, int column) {
      Real sum;
      for (int k = 0; k < n_; ++k) sum += problems_.vector(k)[row] * problems_.vector(k)[column];
      entry = sum * scale + select(subtracts, original_[column * n_ + row], 0);
    });
  }

  const Connectivity& elements_;
  int node_size_;
  int n_;
  std::int64_t capacity_;  // the elements that the array has room for
  Eigenproblems<T> problems_;
  std::vector<Real> original_;   // the lower triangle, before it is normalized
  std::vector<Real> row_sizes_;  // the largest magnitude in each row
};

}  // namespace

template <class T>
void project_on_host(const Connectivity& elements, const ArrayHandle& source, const ArrayHandle& target) {
  constexpr int lanes = Pack<T>::lanes;
  constexpr int grain = 16;
  const int size = node_size(source);
  T* const output = reinterpret_cast<T*>(target.get().mutable_data());
  const T* const input = reinterpret_cast<const T*>(source.get().data());
  source.get().context()->parallel_for(
      divide_up(elements.count(), lanes), grain, [&](std::int64_t begin, std::int64_t end) {
        Projector<T> projector(elements, size, source.size(1));
        run_widely([&] {
          for (std::int64_t first = begin * lanes; first < end * lanes; first += lanes) {
            const int count = static_cast<int>(std::min<std::int64_t>(lanes, elements.count() - first));
            projector.project(input + first * size * size, output + first * size * size, count);
          }
        });
      });
}

template void project_on_host<float>(const Connectivity&, const ArrayHandle&, const ArrayHandle&);
template void project_on_host<double>(const Connectivity&, const ArrayHandle&, const ArrayHandle&);

}  // namespace lacuna::detail::energy
