// Smooth formulas that are written with kinks, and sit on those kinks.
#pragma once

#include <random>

#include <lacuna/runtime/trace/control.hpp>
#include <lacuna/runtime/trace/math.hpp>

namespace lacuna::testing {

/// A random formula of three variables, most of whose parts are exactly zero at `ties`. Each part can be written
/// plainly, or through an identity such as max(f, 0) + min(f, 0) = f.
template <class T>
class KinkedFormula {
 public:
  using Real = Var<T>;

  static constexpr std::array<T, 3> ties{0, 0.5, -2};

  KinkedFormula(unsigned seed, bool is_kinked, std::array<Real, 3> variables)
      : random_(seed), is_kinked_(is_kinked), variables_(std::move(variables)) {}

  Real value() {
    const Real first = zero(2);
    const Real second = zero(1);
    return exp(first) * (variables_[1] + second) + square(zero(1));
  }

 private:
  int pick(int count) { return static_cast<int>(random_() % count); }

  Real zero(int depth) {
    if (depth == 0) {
      const int index = pick(3);
      return same(variables_[index] - ties[index]);
    }
    const Real f = zero(depth - 1);
    switch (pick(6)) {
      case 0: return same(f + 2 * zero(depth - 1));
      case 1: return same(f * zero(depth - 1));
      case 2: return same(sin(f) * variables_[2]);
      case 3: return same(cos(f) - 1);
      case 4: return square(f);
      default: return same(f - f * f);
    }
  }

  Real same(const Real& f) {
    const int identity = pick(12);
    const Real g = variables_[0];
    switch (is_kinked_ ? identity : -1) {
      case 0: return max(f, T{0}) + min(f, T{0});
      case 1: return max(f, T{0}) - max(-f, T{0});
      case 2: return copysign(abs(f), f);
      case 3: return max(f, g) + min(g, f) - g;
      case 4: return 2 * max(f, T{0}) - abs(f);
      case 5: return select(f > 0, f, T{0}) + select(f < 0, f, T{0});
      case 6: return max(max(f, T{0}), T{0}) + clamp(f, T{-1}, T{0});
      case 7: return select(f < 0, T{-1}, T{1}) * abs(f);
      case 8: {
        Real parts;
        if_(f > 0, [&] { parts += f; });
        if_(f < 0, [&] { parts += f; });
        return parts;
      }
      default: return f;
    }
  }

  Real square(const Real& f) {
    const int identity = pick(5);
    switch (is_kinked_ ? identity : -1) {
      case 0: return pow(max(f, T{0}), T{2}) + pow(min(f, T{0}), T{2});
      case 1: return abs(f) * abs(-f);
      case 2: return max(f * f, T{0});
      case 3: {
        Real product = T{1};
        for_range(0, 2, [&](const Int&) { product *= max(f, -f); });
        return product;
      }
      default: return f * f;
    }
  }

  std::mt19937 random_;
  bool is_kinked_;
  std::array<Real, 3> variables_;
};

}  // namespace lacuna::testing
