// The schedule of Griewank and Walther, "Algorithm 799: revolve" (2000).
#pragma once

#include <algorithm>
#include <cstdint>

namespace lacuna::detail {

/// How many steps to advance before keeping the next state, so as to reverse `steps` with the fewest repeated runs.
/// There is room for `states` states, at least 2, including the initial state.
inline int steps_to_next_checkpoint(int steps, std::int64_t states) {
  states = std::min<std::int64_t>(states, steps);
  // With s states and r runs of each step, C(s + r, s) steps can be reversed. The two counts below are for one run
  // fewer than is needed, with all the states and with one state fewer.
  std::int64_t with_all = 1;
  std::int64_t with_one_fewer = 1;
  for (std::int64_t runs = 1; with_all * (states + runs) / runs < steps; ++runs) {
    with_all = with_all * (states + runs) / runs;
    with_one_fewer = with_one_fewer * (states - 1 + runs) / runs;
  }
  return static_cast<int>(std::max<std::int64_t>(std::min(with_all, steps - with_one_fewer), 1));
}

}  // namespace lacuna::detail
