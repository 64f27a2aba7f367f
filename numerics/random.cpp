#include <limits>
#include <numbers>

#include <lacuna/numerics/random.hpp>
#include <lacuna/runtime/trace/control.hpp>
#include <lacuna/runtime/trace/debug.hpp>

namespace lacuna {
namespace {

using U32 = Var<std::uint32_t>;
using U64 = Var<std::uint64_t>;

U32 low_half(const U64& x) { return cast<std::uint32_t>(x); }
U32 high_half(const U64& x) { return cast<std::uint32_t>(x >> 32); }
U64 joined(const U32& low, const U32& high) { return U64(high) << 32 | low; }

/// As many random bits as T has, from two words, as a fraction in [0, 1].
template <class T>
Var<T> fraction(const U32& low, const U32& high, int dropped_bits) {
  if constexpr (std::same_as<T, float>) {
    return cast<T>(high >> dropped_bits << dropped_bits) * 0x1p-32F;
  } else {
    return cast<T>(low >> dropped_bits << dropped_bits) * 0x1p-64 + cast<T>(high) * 0x1p-32;
  }
}

/// Keeps only the bits that T holds exactly, so that nothing rounds up to 1.
template <class T>
Var<T> below_one(const U32& low, const U32& high) {
  return fraction<T>(low, high, 8 * int{sizeof(T)} - std::numeric_limits<T>::digits);
}

/// Keeps every bit, so that it reaches far towards 0 and never gets there.
template <class T>
Var<T> above_zero(const U32& low, const U32& high) {
  constexpr T half_step = std::same_as<T, float> ? 0x1p-33 : 0x1p-65;
  return fraction<T>(low, high, 0) + half_step;
}

}  // namespace

void detail::philox(std::array<U32, 4>& counter, const U64& key) {
  constexpr int rounds = 10;
  constexpr std::uint64_t multipliers[] = {0xD2511F53, 0xCD9E8D57};
  constexpr std::uint32_t key_steps[] = {0x9E3779B9, 0xBB67AE85};
  U32 keys[] = {low_half(key), high_half(key)};
  for_range(0, rounds, [&](const Int& /*round*/) {
    const U64 first = counter[0] * multipliers[0];
    const U64 second = counter[2] * multipliers[1];
    counter = {high_half(second) ^ counter[1] ^ keys[0], low_half(second), high_half(first) ^ counter[3] ^ keys[1],
               low_half(first)};
    keys[0] += key_steps[0];
    keys[1] += key_steps[1];
  });
}

std::array<U32, 4> Random::draw() {
  std::array<U32, 4> words{draws_++, name_[0], name_[1], name_[2]};
  detail::philox(words, seed_);
  return words;
}

U64 Random::bits() {
  const std::array<U32, 4> words = draw();
  return joined(words[0], words[1]);
}

template <class T>
Var<T> Random::draw_uniform() {
  const std::array<U32, 4> words = draw();
  return below_one<T>(words[0], words[1]);
}

/// Box and Muller's transform.
template <class T>
Var<T> Random::draw_normal() {
  const std::array<U32, 4> words = draw();
  const Var<T> radius = sqrt(T{-2} * log(above_zero<T>(words[0], words[1])));
  return radius * cos(2 * std::numbers::pi_v<T> * below_one<T>(words[2], words[3]));
}

/// The whole part of the count times a 64-bit fraction.
Int Random::integer(const Int& begin, const Int& end) {
  assert_(begin < end, "a random integer was drawn from an empty range");
  const std::array<U32, 4> words = draw();
  const U64 count = U32(end - begin);
  return begin + cast<int>(high_half(count * words[1] + high_half(count * words[0])));
}

template Float Random::draw_uniform();
template Double Random::draw_uniform();
template Float Random::draw_normal();
template Double Random::draw_normal();

}  // namespace lacuna
