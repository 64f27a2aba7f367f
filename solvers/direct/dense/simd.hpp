#pragma once

#include <cstring>

namespace lacuna::detail {

/// A vector register of T. Vectors are passed by reference, so that no calling convention depends on the target.
template <class T, int Bytes>
struct Simd {
  using Number = T;
  using Vector [[gnu::vector_size(Bytes)]] = T;
  static constexpr int lanes = Bytes / sizeof(T);

  static void load(Vector& vector, const T* source) { std::memcpy(&vector, source, Bytes); }
  static void store(T* target, const Vector& vector) { std::memcpy(target, &vector, Bytes); }

  /// Reads no more than `count` numbers, which may be none, and sets the other lanes to zero.
  static void load(Vector& vector, const T* source, int count) {
    if (count >= lanes) return load(vector, source);
    vector = Vector{};
    for (int lane = 0; lane < lanes - 1; ++lane) {
      if (lane < count) vector[lane] = source[lane];
    }
  }

  /// Writes no more than `count` numbers.
  static void store(T* target, const Vector& vector, int count) {
    if (count >= lanes) return store(target, vector);
    for (int lane = 0; lane < lanes - 1; ++lane) {
      if (lane < count) target[lane] = vector[lane];
    }
  }
};

}  // namespace lacuna::detail
