// One number from each of several matrices, for host code that treats them all alike.
#pragma once

#include <cmath>

namespace lacuna::detail::energy {

/// Two vector registers, so that one has work while the other waits for a square root or a division.
template <class T>
struct alignas(64) Pack {
  using Half [[gnu::vector_size(32)]] = T;
  static constexpr int half_lanes = sizeof(Half) / sizeof(T);
  static constexpr int lanes = 2 * half_lanes;

  struct Mask {
    decltype(Half{} < Half{}) low, high;

    Mask operator&(const Mask& other) const { return {low & other.low, high & other.high}; }
    [[nodiscard]] bool any() const {
      auto bits = low[0] | high[0];
      for (int lane = 1; lane < half_lanes; ++lane) bits |= low[lane] | high[lane];
      return bits != 0;
    }
  };

  Pack(T value = 0) : low(Half{} + value), high(low) {}
  Pack(const Half& first, const Half& second) : low(first), high(second) {}
  // GCC makes the default copies through the stack, 16 bytes at a time.
  Pack(const Pack& other) : low(other.low), high(other.high) {}
  Pack& operator=(const Pack& other) {  // NOLINT(bugprone-unhandled-self-assignment): it holds only numbers
    low = other.low, high = other.high;
    return *this;
  }

  [[nodiscard]] T get(int lane) const { return reinterpret_cast<const T*>(this)[lane]; }
  void set(int lane, T value) { reinterpret_cast<T*>(this)[lane] = value; }

  friend Pack operator+(const Pack& a, const Pack& b) { return {a.low + b.low, a.high + b.high}; }
  friend Pack operator-(const Pack& a, const Pack& b) { return {a.low - b.low, a.high - b.high}; }
  friend Pack operator*(const Pack& a, const Pack& b) { return {a.low * b.low, a.high * b.high}; }
  friend Pack operator/(const Pack& a, const Pack& b) { return {a.low / b.low, a.high / b.high}; }
  friend Mask operator>(const Pack& a, const Pack& b) { return {a.low > b.low, a.high > b.high}; }
  Pack operator-() const { return {-low, -high}; }
  void operator+=(const Pack& term) { low += term.low, high += term.high; }
  void operator-=(const Pack& term) { low -= term.low, high -= term.high; }
  void operator*=(const Pack& factor) { low *= factor.low, high *= factor.high; }

  friend Pack select(const Mask& mask, const Pack& a, const Pack& b) {
    return {mask.low ? a.low : b.low, mask.high ? a.high : b.high};
  }
  friend Pack max(const Pack& a, const Pack& b) { return select(a > b, a, b); }
  friend Pack abs(const Pack& a) { return max(a, -a); }
  friend Pack sqrt(const Pack& a) { return {root(a.low), root(a.high)}; }

  Half low, high;

 private:
  static Half root(const Half& squares) {
    Half roots{};
    for (int lane = 0; lane < half_lanes; ++lane) roots[lane] = std::sqrt(squares[lane]);
    return roots;
  }
};

}  // namespace lacuna::detail::energy
