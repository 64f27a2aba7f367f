#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include <lacuna/core/scalar_type.hpp>

namespace lacuna::detail {

/// The scalar types, and addresses, which appear only after lowering.
enum class Type : std::uint8_t { boolean, i8, u8, i16, u16, i32, u32, i64, u64, f32, f64, address };

/// A value of any type. Integers are extended to 64 bits according to their sign, and floats are their bit patterns.
using Word = std::uint64_t;

constexpr Type to_type(ScalarType type) { return static_cast<Type>(type); }
constexpr int size_of(Type type) { return type == Type::address ? 8 : detail::size_of(static_cast<ScalarType>(type)); }
constexpr int bits_of(Type type) { return type == Type::boolean ? 1 : 8 * size_of(type); }

constexpr bool is_float(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr bool is_integer(Type type) { return type >= Type::i8 && type <= Type::u64; }
constexpr bool is_signed(Type type) {
  return type == Type::i8 || type == Type::i16 || type == Type::i32 || type == Type::i64;
}

constexpr std::string_view name_of(Type type) {
  constexpr std::string_view names[] = {"bool", "i8",  "u8",  "i16", "u16", "i32",
                                        "u32",  "i64", "u64", "f32", "f64", "address"};
  return names[static_cast<int>(type)];
}

/// The Word for the value in the low bits of `raw`.
constexpr Word normalize(Type type, std::uint64_t raw) {
  const int spare = 64 - bits_of(type);
  return is_signed(type) ? static_cast<Word>(static_cast<std::int64_t>(raw << spare) >> spare) : raw << spare >> spare;
}

constexpr Word float_word(Type type, double value) {
  return type == Type::f32 ? std::bit_cast<std::uint32_t>(static_cast<float>(value)) : std::bit_cast<Word>(value);
}

constexpr double float_value(Type type, Word word) {
  return type == Type::f32 ? std::bit_cast<float>(static_cast<std::uint32_t>(word)) : std::bit_cast<double>(word);
}

}  // namespace lacuna::detail
