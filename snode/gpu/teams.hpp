// Items of work, such as blocks, differ in size from layout to layout. Each gets a team of threads to suit its size.
#pragma once

#include <cstdint>

namespace lacuna::detail {

struct Teams {
  std::int64_t items = 0;
  int shift = 0;  ///< log2 of the threads for each item

  /// For items of `steps` steps each, of which a thread should do about `share`.
  static constexpr Teams of(std::int64_t items, std::int64_t steps, int share = 8) {
    constexpr int most_shift = 20;
    int shift = 0;
    while (shift < most_shift && std::int64_t{share} << shift < steps) ++shift;
    return {items, shift};
  }

  [[nodiscard]] constexpr std::int64_t threads() const { return items << shift; }
};

/// One thread's place among those that share an item. They never wait for each other.
struct Team {
  int rank = 0;
  int size = 1;
};

}  // namespace lacuna::detail
