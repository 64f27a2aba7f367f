// In kernels, the structs that LACUNA_STRUCT has described.
#pragma once

#include <tuple>

#include <lacuna/runtime/trace/reference.hpp>

namespace lacuna {

namespace detail {

template <class T>
using TracedMember = typename TracedElement<T>::Type;

template <class T>
using MemberReference = const Reference<T>;

template <class T, std::size_t N>
using MemberType = std::remove_cvref_t<std::tuple_element_t<N, decltype(ElementTraits<T>::tie(std::declval<T&>()))>>;

}  // namespace detail

/// A local variable of a kernel with the members of T, each a Var or a matrix of them.
template <detail::UserStruct T>
using Struct = typename detail::ElementTraits<T>::template Members<detail::TracedMember>;

/// A struct in memory. Each member is a Reference, so `particles[n].position += step` writes just that member, and
/// members that go unused are not read.
template <Element T>
  requires detail::UserStruct<T>
class Reference<T> : public detail::ElementTraits<T>::template Members<detail::MemberReference> {
  using Traits = detail::ElementTraits<T>;
  using Members = typename Traits::template Members<detail::MemberReference>;

 public:
  Reference(const Reference&) = default;

  operator Struct<T>() const {
    return std::apply([](const auto&... member) { return Struct<T>{member...}; }, Traits::tie(*this));
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it stores what it loaded
  void operator=(const Reference& value) const&& { store(Traits::tie(value)); }
  void operator=(const Struct<T>& value) const&& { store(Traits::tie(value)); }
  void operator=(const T& value) const&& { store(Traits::tie(value)); }

 private:
  friend detail::Internals;

  template <class Handle, std::size_t... N>
  Reference(const Handle& handle, detail::Variables index, std::index_sequence<N...> /*members*/)
      : Members{
            detail::Internals::make<Reference<detail::MemberType<T, N>>>(detail::record_load(handle, index, N))...} {}

  template <class... Value>
  void store(const std::tuple<Value...>& values) const {
    [&]<std::size_t... N>(std::index_sequence<N...>) {
      ((std::move(std::get<N>(Traits::tie(*this))) = std::get<N>(values)), ...);
    }(std::index_sequence_for<Value...>());
  }
};

}  // namespace lacuna
