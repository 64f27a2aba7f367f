#pragma once

#include <algorithm>
#include <cstring>

#include "solvers/direct/dense/trapezoid.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace lacuna::detail {

/// A vector register of T. Vectors are passed by reference, so that no calling convention depends on the target.
template <class T, int Bytes>
struct Simd {
  using Number = T;
  using Vector [[gnu::vector_size(Bytes)]] = T;
  static constexpr int lanes = Bytes / sizeof(T);

  static void load(Vector& vector, const T* source) { std::memcpy(&vector, source, Bytes); }
  static void store(T* target, const Vector& vector) { std::memcpy(target, &vector, Bytes); }

  /// Reads only the `wanted` lanes, and sets the others to zero. The range may be empty, or reach past either end.
  static void load(Vector& vector, const T* source, Range wanted) {
    if constexpr (has_masks) {
      load_masked(vector, source, mask_of(wanted));
    } else if (wanted.begin <= 0 && wanted.end >= lanes) {
      load(vector, source);
    } else {
      vector = Vector{};
#pragma GCC unroll 8
      for (int lane = 0; lane < lanes; ++lane) {
        if (lane >= wanted.begin && lane < wanted.end) vector[lane] = source[lane];
      }
    }
  }

  /// Writes only the `wanted` lanes.
  static void store(T* target, const Vector& vector, Range wanted) {
    if constexpr (has_masks) {
      store_masked(target, vector, mask_of(wanted));
    } else if (wanted.begin <= 0 && wanted.end >= lanes) {
      store(target, vector);
    } else {
#pragma GCC unroll 8
      for (int lane = 0; lane < lanes; ++lane) {
        if (lane >= wanted.begin && lane < wanted.end) target[lane] = vector[lane];
      }
    }
  }

  /// The same for the first `count` lanes.
  static void load(Vector& vector, const T* source, int count) { load(vector, source, Range{0, count}); }
  static void store(T* target, const Vector& vector, int count) { store(target, vector, Range{0, count}); }

 private:
  /// Only AVX-512 has vectors this wide.
  static constexpr bool has_masks = Bytes == 64;

  static unsigned mask_of(Range wanted) {
    const auto below = [](int lane) { return (1U << std::clamp(lane, 0, lanes)) - 1; };
    return below(wanted.end) & ~below(wanted.begin);
  }

#ifdef __x86_64__
  [[gnu::target("avx512f")]] static void load_masked(Vector& vector, const T* source, unsigned mask) {
    if constexpr (sizeof(T) == sizeof(double)) {
      vector = _mm512_maskz_loadu_pd(mask, source);
    } else {
      vector = _mm512_maskz_loadu_ps(mask, source);
    }
  }

  [[gnu::target("avx512f")]] static void store_masked(T* target, const Vector& vector, unsigned mask) {
    if constexpr (sizeof(T) == sizeof(double)) {
      _mm512_mask_storeu_pd(target, mask, vector);
    } else {
      _mm512_mask_storeu_ps(target, mask, vector);
    }
  }
#endif
};

}  // namespace lacuna::detail
