// A matrix on the GPU, as device routines and cuSPARSE are given it.
#pragma once

#include <cstdint>

#include <lacuna/core/scalar_type.hpp>

namespace lacuna::detail {

/// Compressed rows with rising indices. Everything counts blocks.
struct PatternView {
  int rows;
  int columns;
  int size;
  const int* offsets;
  const int* indices;
};

/// Its numbers are fewer than 2^31.
struct MatrixView {
  PatternView pattern;
  int block;
  ScalarType type;
  void* values;

  [[nodiscard]] constexpr int rows() const { return pattern.rows * block; }
  [[nodiscard]] constexpr int area() const { return block * block; }
  [[nodiscard]] constexpr int size() const { return pattern.size * area(); }
  template <class T>
  [[nodiscard]] constexpr T* numbers() const {
    return static_cast<T*>(values);
  }
};

}  // namespace lacuna::detail
