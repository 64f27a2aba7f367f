// Parallel loops on the host that allocate nothing, and whose sums do not depend on the threads.
#pragma once

#include <array>
#include <functional>
#include <numeric>

#include "core/context_state.hpp"
#include "core/platform/processor.hpp"

namespace lacuna::detail {

/// The sum of `term(i)` over a range. It keeps several partial sums, so that the compiler may use vector instructions.
template <class Term>
double sum_of(std::int64_t begin, std::int64_t end, const Term& term) {
  constexpr int lanes = 8;
  std::array<double, lanes> sums{};
  for (; begin + lanes <= end; begin += lanes) {
    for (int lane = 0; lane < lanes; ++lane) sums[lane] += term(begin + lane);
  }
  for (; begin < end; ++begin) sums[0] += term(begin);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

template <class T>
double dot_of(std::int64_t begin, std::int64_t end, const T* u, const T* v) {
  return sum_of(begin, end, [=](std::int64_t i) { return static_cast<double>(u[i]) * v[i]; });
}

/// A fixed cut of [0, count) into pieces, each of which stays in the nearest caches between two loops over it.
class FixedLoop {
 public:
  /// A good length for a few operations on each item.
  static constexpr std::int64_t vector_piece = 2048;

  FixedLoop(ContextState& context, std::int64_t count, std::int64_t length)
      : context_(context), count_(count), length_(length), results_(divide_up(count, length)) {}

  /// What `piece(begin, end)` returns for each, in order.
  template <class Piece>
  std::span<const double> map(const Piece& piece) {
    constexpr std::int64_t pieces_a_task = 4;
    const auto task = [&](std::int64_t first, std::int64_t last) {
      run_widely([&] {
        for (std::int64_t k = first; k < last; ++k)
          results_[k] = piece(k * length_, std::min(count_, (k + 1) * length_));
      });
    };
    context_.parallel_for(std::ssize(results_), pieces_a_task, std::ref(task));
    return results_;
  }

  template <class Piece>
  double sum(const Piece& piece) {
    const std::span<const double> sums = map(piece);
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  template <class Piece>
  void for_each(const Piece& piece) {
    map([&](std::int64_t begin, std::int64_t end) {
      piece(begin, end);
      return 0.0;
    });
  }

 private:
  ContextState& context_;
  std::int64_t count_;
  std::int64_t length_;
  std::vector<double> results_;
};

}  // namespace lacuna::detail
