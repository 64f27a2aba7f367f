// The operations on vectors that find and apply the sizes of an operator's rows. The host and the GPU share this.
#pragma once

#include <cstdint>

namespace lacuna::detail {

enum class Entrywise {
  noise,          ///< A magnitude from 0.5 to 1 with either sign, which follows from the position and a seed.
  add_magnitude,  ///< u + |v|
  quotient,       ///< u / v, or 0 where v is 0.
};

/// The mixing function of SplitMix64 (Steele, Lea and Flood, 2014).
constexpr std::uint64_t scrambled(std::uint64_t bits) {
  bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
  return bits ^ bits >> 31;
}

/// Entry i of the result.
template <class T>
constexpr T entry_of(Entrywise operation, const T* u, const T* v, int seed, std::int64_t i) {
  if (operation == Entrywise::add_magnitude) return u[i] + (v[i] < 0 ? -v[i] : v[i]);
  if (operation == Entrywise::quotient) return v[i] == 0 ? 0 : u[i] / v[i];
  const std::uint64_t bits = scrambled(static_cast<std::uint64_t>(i + 1) * 0x9e37'79b9'7f4a'7c15 + seed);
  const T size = static_cast<T>(static_cast<int>(bits >> 48) + 0x10000) / 0x20000;
  return (bits & 1) != 0 ? -size : size;
}

}  // namespace lacuna::detail
