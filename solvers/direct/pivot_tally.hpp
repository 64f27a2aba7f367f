#pragma once

#include <cmath>
#include <utility>

#include "solvers/direct/backend.hpp"

namespace lacuna::detail {

/// Sums up the inertia and the determinant, one pivot or eigenvalue of a pivot at a time.
class PivotTally {
 public:
  void add(double pivot) {
    smallest_ = std::isfinite(pivot) ? std::min(smallest_, std::abs(pivot)) : 0;
    negative_ += static_cast<int>(pivot < 0);
    product_ *= std::abs(pivot);
    if (product_ < 1e-100 || product_ > 1e100) logarithm_ += std::log(std::exchange(product_, 1));
  }

  /// `sign` is that of the exchanges of rows and columns.
  [[nodiscard]] Pivots total(std::int64_t stored_entries, int sign = 1) const {
    return {.negative = negative_,
            .sign = negative_ % 2 == 0 ? sign : -sign,
            .log_determinant = logarithm_ + std::log(product_),
            .smallest = smallest_,
            .stored_entries = stored_entries};
  }

 private:
  double smallest_ = INFINITY;
  int negative_ = 0;
  double product_ = 1;
  double logarithm_ = 0;
};

}  // namespace lacuna::detail
