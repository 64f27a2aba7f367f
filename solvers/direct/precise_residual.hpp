#pragma once

#include <bit>
#include <cstdint>

namespace lacuna::detail {

/// An entry of b - A x, with about 25 more bits than `double` arithmetic would leave it. For the host and the GPU.
class PreciseResidual {
 public:
  constexpr explicit PreciseResidual(double b) : leading_(b), terms_(magnitude(b)) {}

  constexpr void subtract(double entry, double unknown) {
    // The product of the leading halves is exact, and Knuth's two-sum recovers what adding it loses.
    const double entry_head = leading_half(entry);
    const double unknown_head = leading_half(unknown);
    const double term = -entry_head * unknown_head;
    const double sum = leading_ + term;
    const double taken = sum - leading_;
    const double lost = (leading_ - (sum - taken)) + (term - taken);
    rest_ += lost - (entry_head * (unknown - unknown_head) + (entry - entry_head) * unknown);
    leading_ = sum;
    terms_ += magnitude(term);
  }

  [[nodiscard]] constexpr double value() const { return leading_ + rest_; }
  /// The sum of the magnitudes of the terms.
  [[nodiscard]] constexpr double terms() const { return terms_; }

 private:
  static constexpr double magnitude(double value) { return value < 0 ? -value : value; }
  static constexpr double leading_half(double value) {
    constexpr int dropped_bits = 27;
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) >> dropped_bits << dropped_bits);
  }

  double leading_;
  double rest_ = 0;
  double terms_;
};

}  // namespace lacuna::detail
