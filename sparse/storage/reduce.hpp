#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "core/context_state.hpp"

namespace lacuna::detail {

/// Combines `piece(begin, end)` over pieces of `grain` that cover [0, count). The pieces run in parallel and are
/// combined from left to right, so the result does not depend on the threads.
template <class Result, class Piece, class Combine>
Result reduce(ContextState& context, std::int64_t count, std::int64_t grain, Result start, const Piece& piece,
              const Combine& combine) {
  static_assert(!std::same_as<Result, bool>, "threads cannot share a vector<bool>");
  std::vector<Result> results(divide_up(count, grain));
  context.parallel_for(std::ssize(results), 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t k = begin; k < end; ++k) results[k] = piece(k * grain, std::min(count, (k + 1) * grain));
  });
  return std::accumulate(results.begin(), results.end(), start, combine);
}

/// The larger of two numbers, or NaN if either is NaN.
inline double larger(double a, double b) { return a > b || std::isnan(a) ? a : b; }

/// The largest of zero and `value(i)` for i in [0, count), or NaN if any value is NaN.
template <class Value>
double largest(ContextState& context, std::int64_t count, std::int64_t grain, const Value& value) {
  const auto piece = [&](std::int64_t begin, std::int64_t end) {
    double result = 0;
    for (std::int64_t i = begin; i < end; ++i) result = larger(result, value(i));
    return result;
  };
  return reduce(context, count, grain, 0.0, piece, larger);
}

/// The first i in [0, count) for which `holds(i)`, or `count`.
template <class Predicate>
std::int64_t find_first(ContextState& context, std::int64_t count, std::int64_t grain, const Predicate& holds) {
  const auto piece = [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      if (holds(i)) return i;
    }
    return count;
  };
  return reduce(context, count, grain, count, piece, [](std::int64_t a, std::int64_t b) { return std::min(a, b); });
}

/// How many numbers are worth a task, for a few operations on each.
inline constexpr std::int64_t vector_grain = 1 << 14;

}  // namespace lacuna::detail
