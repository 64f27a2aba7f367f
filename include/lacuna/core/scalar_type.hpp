// Types of numbers and of elements, as run-time values.
#pragma once

#include <concepts>
#include <cstdint>
#include <span>
#include <type_traits>

namespace lacuna::detail {

inline constexpr int max_axes = 4;

enum class ScalarType : std::uint8_t { boolean, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 };

template <class T>
concept Number = std::is_arithmetic_v<T> && sizeof(T) <= 8;

template <Number T>
constexpr ScalarType scalar_type_of() {
  using enum ScalarType;
  if (std::same_as<T, bool>) return boolean;
  if (std::floating_point<T>) return sizeof(T) == 4 ? f32 : f64;
  if (std::is_signed_v<T>) return sizeof(T) == 1 ? i8 : sizeof(T) == 2 ? i16 : sizeof(T) == 4 ? i32 : i64;
  return sizeof(T) == 1 ? u8 : sizeof(T) == 2 ? u16 : sizeof(T) == 4 ? u32 : u64;
}

constexpr int size_of(ScalarType type) {
  constexpr int sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
  return sizes[static_cast<int>(type)];
}

constexpr bool is_float(ScalarType type) { return type == ScalarType::f32 || type == ScalarType::f64; }

/// One number, or the coefficients of a vector or matrix.
struct ElementType {
  ScalarType scalar = ScalarType::f32;
  int components = 1;
  int columns = 1;
  bool is_row_major = false;  ///< never for a vector, whose two orders are the same

  [[nodiscard]] constexpr int bytes() const { return size_of(scalar) * components; }
};

struct Member {
  ElementType type;
  int offset = 0;  ///< in bytes
  const char* name = "";
};

/// What a cell of a field or an array holds, as the host lays it out. Only a struct has more than one member.
struct ElementLayout {
  int bytes = 0;
  std::span<const Member> members;

  [[nodiscard]] constexpr bool has_floats() const {
    for (const Member& member : members) {
      if (is_float(member.type.scalar)) return true;
    }
    return false;
  }
};

}  // namespace lacuna::detail
