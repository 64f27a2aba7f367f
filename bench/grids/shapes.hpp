// The inputs of the grid benchmarks: balls and shells about the middle of a 1024^3 domain.
#pragma once

namespace lacuna::bench {

/// The cells whose distance from the middle is at least `inner` and less than `outer`.
struct Shape {
  static constexpr int middle = 512;
  int inner;
  int outer;

  /// These two take host integers and traced ones alike.
  template <class Integer>
  [[nodiscard]] auto holds(const Integer& i, const Integer& j, const Integer& k) const {
    const auto square = [](const Integer& coordinate) { return (coordinate - middle) * (coordinate - middle); };
    const auto distance = square(i) + square(j) + square(k);
    return distance >= inner * inner && distance < outer * outer;
  }

  template <class Integer>
  static auto value_at(const Integer& i, const Integer& j, const Integer& k) {
    return (7 * i + 13 * j + 29 * k) % 64 * (1.0f / 64);
  }

  /// Calls `visit(i, j, k)` for each cell.
  template <class Visit>
  void for_each(Visit visit) const {
    for (int i = middle - outer; i < middle + outer; ++i) {
      for (int j = middle - outer; j < middle + outer; ++j) {
        for (int k = middle - outer; k < middle + outer; ++k) {
          if (holds(i, j, k)) visit(i, j, k);
        }
      }
    }
  }
};

inline constexpr Shape shell{396, 404};        ///< 16.1 M cells, in 8^3 blocks that are 43% full
inline constexpr Shape wider_shell{400, 408};  ///< overlaps half of the shell
inline constexpr Shape ball{0, 160};           ///< 17.2 M cells

}  // namespace lacuna::bench
