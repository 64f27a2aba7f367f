// The loops that the peers are written with.
#pragma once

#include <Eigen/Core>
#include <tbb/parallel_for.h>
#include <tbb/parallel_reduce.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <vector>

namespace lacuna::bench::plain {

/// Set by the trial, which tries each peer both ways.
inline bool use_threads = false;
/// Set by the loops below, so that the table can say how many threads a peer had.
inline bool used_threads = false;

inline int thread_count() { return tbb::this_task_arena::max_concurrency(); }

/// A serial loop that tells the compiler that its iterations are independent.
template <class Body>
[[gnu::flatten]] inline void simd_for(int begin, int end, Body body) {
#ifdef __clang__
#pragma omp simd
#else
#pragma GCC ivdep
#endif
  for (int n = begin; n < end; ++n) body(n);
}

/// Calls `body(first, last)` for pieces of the range.
template <class Body>
void for_pieces(int begin, int end, Body body) {
  if (!use_threads) return body(begin, end);
  used_threads = true;
  tbb::parallel_for(tbb::blocked_range(begin, end), [&](const auto& piece) { body(piece.begin(), piece.end()); });
}

/// A loop over rows or planes, whose body has loops of its own.
template <class Body>
void outer_for(int begin, int end, Body body) {
  for_pieces(begin, end, [&](int first, int last) {
    for (int n = first; n < last; ++n) body(n);
  });
}

/// A loop over elements, for both threads and lanes.
template <class Body>
void flat_for(int begin, int end, Body body) {
  for_pieces(begin, end, [&](int first, int last) { simd_for(first, last, body); });
}

/// Joins the results of `body(first, last)` for pieces of the range.
template <class T, class Body, class Join = std::plus<T>>
T reduce(int count, const T& identity, Body body, Join join = {}) {
  if (!use_threads) return body(0, count);
  used_threads = true;
  const auto extend = [&](const auto& piece, const T& before) -> T {
    return join(before, body(piece.begin(), piece.end()));
  };
  return tbb::parallel_reduce(tbb::blocked_range(0, count), identity, extend, join);
}

/// The sum of `term(n)` over a range, on one thread and in any order.
template <class Term>
[[gnu::flatten]] inline auto simd_sum(int begin, int end, Term term) {
  constexpr int lanes = 32;  // several registers, so that no addition waits for the last
  Eigen::Array<decltype(term(0)), lanes, 1> sums;
  sums.setZero();
  for (; begin + lanes <= end; begin += lanes) simd_for(0, lanes, [&](int lane) { sums[lane] += term(begin + lane); });
  auto sum = sums.sum();
  for (; begin < end; ++begin) sum += term(begin);
  return sum;
}

/// The same for both threads and lanes. Short runs are added up in `double`, so that a long sum keeps its digits.
template <class Term>
double sum(int count, Term term) {
  constexpr int run = 4096;
  return reduce(count, 0.0, [&](int first, int last) {
    double total = 0;
    for (int n = first; n < last; n += run) total += simd_sum(n, std::min(n + run, last), term);
    return total;
  });
}

/// The target of a scatter. With threads, each adds to a private copy, and the copies are then added up.
template <class T>
class Sums {
 public:
  explicit Sums(int size) : copies_(thread_count(), std::vector<T>(size)) {}

  /// Starts from zero, and calls `body(n, sums)` for each n below `count`.
  template <class Body>
  void scatter(std::int64_t count, Body body) {
    const int parts = use_threads ? thread_count() : 1;
    const int size = static_cast<int>(values().size());
    outer_for(0, parts,
              [&](int part) { add_up(count * part / parts, count * (part + 1) / parts, copies_[part], body); });
    for (int part = 1; part < parts; ++part) {
      flat_for(0, size, [to = copies_[0].data(), from = copies_[part].data()](int n) { to[n] += from[n]; });
    }
  }

  [[nodiscard]] const std::vector<T>& values() const { return copies_[0]; }

 private:
  template <class Body>
  [[gnu::flatten]] static void add_up(int first, int last, std::vector<T>& copy, Body body) {
    T* sums = copy.data();
    std::memset(static_cast<void*>(sums), 0, copy.size() * sizeof(T));
    for (int n = first; n < last; ++n) body(n, sums);
  }

  std::vector<std::vector<T>> copies_;
};

}  // namespace lacuna::bench::plain
