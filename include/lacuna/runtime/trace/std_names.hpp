// Lets `std::sqrt(x)`, `std::max(a, b)` and the like take a Var, and mean Lacuna's functions of those names.
//
// The standard gives no hook for this, so the names are declared in its namespace. Every overload needs an operand of
// one of Lacuna's types, so no call on other types changes its meaning.
#pragma once

#include <algorithm>
#include <cmath>

#include <lacuna/runtime/trace/bits.hpp>
#include <lacuna/runtime/trace/more_math.hpp>

// NOLINTBEGIN(bugprone-std-namespace-modification, misc-unused-using-decls)
namespace std {

using lacuna::abs, lacuna::fabs, lacuna::min, lacuna::max, lacuna::fmin, lacuna::fmax, lacuna::clamp;
using lacuna::acos, lacuna::asin, lacuna::atan, lacuna::atan2, lacuna::cos, lacuna::sin, lacuna::tan;
using lacuna::acosh, lacuna::asinh, lacuna::atanh, lacuna::cosh, lacuna::sinh, lacuna::tanh;
using lacuna::bit_cast, lacuna::countl_zero, lacuna::countr_zero, lacuna::popcount, lacuna::rotl, lacuna::rotr;
using lacuna::cbrt, lacuna::erf, lacuna::hypot, lacuna::pow, lacuna::sqrt;
using lacuna::ceil, lacuna::floor, lacuna::round, lacuna::trunc, lacuna::fmod, lacuna::fma, lacuna::copysign;
using lacuna::exp, lacuna::exp2, lacuna::expm1, lacuna::log, lacuna::log10, lacuna::log1p, lacuna::log2;
using lacuna::isfinite, lacuna::isinf, lacuna::isnan;

}  // namespace std
// NOLINTEND(bugprone-std-namespace-modification, misc-unused-using-decls)
