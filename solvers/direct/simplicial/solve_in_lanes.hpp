#pragma once

#include "core/context_state.hpp"
#include "solvers/direct/lanes.hpp"
#include "solvers/direct/workspaces.hpp"

namespace lacuna::detail {

/// Copies the rows `from` of a few columns of x into an array of Lanes, calls `substitute` on that array, and copies
/// the result to the rows `to`; and so on for all columns.
template <class Substitute>
void solve_in_lanes(ContextState& context, Workspaces& workspaces, std::span<const int> from, std::span<const int> to,
                    Columns<double> x, const Substitute& substitute) {
  const auto size = static_cast<int>(from.size());
  const auto solve = [&]<int N>(std::integral_constant<int, N> /*lanes*/, std::int64_t first) {
    Workspaces::Lease room(workspaces, context.memory(), std::int64_t{size} * N);
    auto* w = reinterpret_cast<Lanes<N>*>(room.data());
    for (int i = 0; i < size; ++i) w[i] = Lanes<N>::load(x, first, from[i]);
    substitute(w);
    for (int i = 0; i < size; ++i) w[i].store(x, first, to[i]);
  };
  if (x.count == 1) return solve(std::integral_constant<int, 1>(), 0);
  if (x.count == 2) return solve(std::integral_constant<int, 2>(), 0);

  constexpr int widest = 4;
  constexpr int rows_a_task = 2000;
  const auto solve_groups = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t group = begin; group < end; ++group) solve(std::integral_constant<int, widest>(), group * widest);
  };
  context.parallel_for(divide_up(x.count, widest), 1 + rows_a_task / (size + 1), std::cref(solve_groups));
}

}  // namespace lacuna::detail
