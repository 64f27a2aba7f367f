// In kernels: arrays as textures, whose channels are 8- or 16-bit integers that stand for fractions.
//
// As on a GPU, an unsigned channel covers [0, 1] and a signed one [-1, 1]: it stands for itself divided by its type's
// largest value. The lowest value of a signed type stands for -1 too. A texel is one channel or a vector of them.
#pragma once

#include <limits>

#include <lacuna/numerics/interpolation.hpp>

namespace lacuna {

/// How `sample_texture` reads between texels.
enum class Filter { nearest, linear };

namespace detail {

template <class T>
concept Channel = std::integral<T> && !std::same_as<T, bool> && sizeof(T) <= 2;

/// The value of a channel that stands for 1.
template <class C>
constexpr int full_scale() {
  static_assert(Channel<C>, "a normalized channel is an integer of 8 or 16 bits");
  return std::numeric_limits<C>::max();
}

/// Makes the two values that stand for -1 the same.
template <class C>
Var<C> symmetric_channel(const Var<C>& channel) {
  if constexpr (std::is_signed_v<C>) return max(channel, static_cast<C>(-full_scale<C>()));
  return channel;
}

/// An array of channels that can be blended before they are divided.
template <class T, int Axes>
struct BorderedTexture : BorderedArray<T, Axes> {
  [[nodiscard]] auto components(Variables resolved) const {
    using C = NumberIn<T>;
    auto channels = BorderedArray<T, Axes>::components(resolved);
    for (Variable& each : channels) each = variable_as<C>(symmetric_channel(var_of<C>(each)));
    return channels;
  }
};

}  // namespace detail

/// The fraction that a channel stands for, correctly rounded.
template <std::floating_point Real = float, detail::Traced A>
[[nodiscard]] Var<Real> unpack_normalized(const A& channel) {
  using C = detail::ValueType<A>;
  return cast<Real>(detail::symmetric_channel<C>(channel)) / static_cast<Real>(detail::full_scale<C>());
}

template <std::floating_point Real = float, class Derived>
[[nodiscard]] decltype(auto) unpack_normalized(const Eigen::MatrixBase<Derived>& texel) {
  return detail::lasting_map(texel, [](const auto& x) { return unpack_normalized<Real>(detail::evaluated(x)); });
}

/// The channel of type C that is nearest to `value`. Halves round away from zero. A value beyond the channel's range is
/// clamped, and NaN is a KernelError.
template <class C, detail::Operand A>
[[nodiscard]] Var<C> pack_normalized(const A& value) {
  using Real = detail::ValueType<A>;
  static_assert(std::floating_point<Real>, "pack_normalized takes a float or a double");
  const Var<Real> scale = detail::full_scale<C>();
  const Var<Real> fraction = clamp(detail::evaluated(value), Real{std::is_signed_v<C> ? -1 : 0}, Real{1});
  const Var<Real> below = floor(abs(fraction) * scale);
  // The product may have rounded onto a half, so the side is decided without rounding it.
  const Bool rounds_up = fma(abs(fraction), scale, Real{-0.5} - below) >= Real{0};
  return cast<C>(copysign(select(rounds_up, below + Real{1}, below), fraction));
}

template <class C, class Derived>
[[nodiscard]] decltype(auto) pack_normalized(const Eigen::MatrixBase<Derived>& values) {
  return detail::lasting_map(values, [](const auto& x) { return pack_normalized<C>(x); });
}

/// Packs `value` into an element of an array or a field: `store_texel(image(i, j), color)`.
template <class T>
void store_texel(const Reference<T>&& place, const auto& value) {
  std::move(place) = pack_normalized<detail::NumberIn<T>>(value);
}

/// The texture at `uv`, which runs from 0 to 1 along each axis, so texel i of n has its center at (i + 0.5) / n.
/// Integer channels give fractions, in the type of `uv`, and floats are taken as they are. Border::background is zero.
template <class T, int Axes, detail::RealMatrix Derived>
[[nodiscard]] decltype(auto) sample_texture(const Array<T, Axes>& texture, const Eigen::MatrixBase<Derived>& uv,
                                            Border border, Filter filter = Filter::linear) {
  static_assert(Derived::SizeAtCompileTime == Axes, "give one coordinate for each axis");
  using Real = detail::CoefficientType<Derived>;
  using C = detail::NumberIn<T>;
  const auto coordinates = detail::evaluated(uv);
  const auto position = detail::tabulate<Axes, 1>([&](int axis, int) {
    const Var<Real> from_edge = coordinates[axis] * texture.extent(axis);
    return filter == Filter::nearest ? floor(from_edge) : from_edge - Real{0.5};
  });
  const T zero = detail::ElementTraits<T>::zero();
  const detail::BorderedArray<T, Axes> source{texture, border, zero};
  return detail::lasting([&] {
    if constexpr (std::floating_point<C>) {
      if (filter == Filter::nearest) return detail::evaluated(detail::nearest_sample(source, position));
      return detail::linear_sample(source, position);
    } else {
      if (filter == Filter::nearest) return unpack_normalized<Real>(detail::nearest_sample(source, position));
      const auto blend = detail::linear_sample(detail::BorderedTexture<T, Axes>{source}, position);
      return detail::evaluated(blend / Var<Real>(detail::full_scale<C>()));
    }
  });
}

}  // namespace lacuna
