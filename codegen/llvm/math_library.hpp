#pragma once

#include <string>

#include <lacuna/runtime/values/op.hpp>

#include "runtime/values/type.hpp"

namespace lacuna::detail {

/// The vector maths functions that suit a processor. They are SLEEF's "deterministic" ones, in which no lane's result
/// depends on the other lanes.
struct MathLibrary {
  enum class Instructions { sse2, avx2, neon };
  Instructions instructions;

  [[nodiscard]] int lanes(Type type) const { return (instructions == Instructions::avx2 ? 32 : 16) / size_of(type); }
  [[nodiscard]] std::string symbol(Op op, Type type) const;
};

/// `std::fmod` of two doubles.
constexpr std::string_view exact_fmod_symbol = "lacuna_fmod";

/// Throws Error if the library lacks the function.
void* math_function_address(const std::string& symbol);

}  // namespace lacuna::detail
