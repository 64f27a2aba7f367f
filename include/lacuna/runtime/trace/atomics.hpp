// Atomics that return the old value. Each takes a number in memory, such as `count[cell]` or `total.value()`, and is
// safe from any number of threads.
//
// Iterations run in any order, so the old values may differ from run to run, unless the context is `deterministic`. A
// place outside its array or layout is a fault, and gives 0. These atomics do not order other accesses to memory.
#pragma once

#include <lacuna/runtime/trace/reference.hpp>

namespace lacuna {

namespace detail {

template <Number T, class... A>
Var<T> fetch(Op combiner, const Reference<T>& place, const A&... terms) {
  return var_of<T>(record_fetch(Internals::of(place), combiner, {variable_as<T>(terms)...}));
}

}  // namespace detail

template <detail::Number T>
  requires(!std::same_as<T, bool>)
Var<T> fetch_add(const Reference<T>&& place, const detail::ConvertsTo<T> auto& term) {
  return detail::fetch(detail::Op::add, place, term);
}

template <detail::Number T>
  requires(!std::same_as<T, bool>)
Var<T> fetch_sub(const Reference<T>&& place, const detail::ConvertsTo<T> auto& term) {
  return detail::fetch(detail::Op::add, place, -cast<T>(term));
}

template <detail::Number T>
Var<T> fetch_min(const Reference<T>&& place, const detail::ConvertsTo<T> auto& value) {
  return detail::fetch(detail::Op::min, place, value);
}

template <detail::Number T>
Var<T> fetch_max(const Reference<T>&& place, const detail::ConvertsTo<T> auto& value) {
  return detail::fetch(detail::Op::max, place, value);
}

template <std::integral T>
Var<T> fetch_and(const Reference<T>&& place, const detail::ConvertsTo<T> auto& bits) {
  return detail::fetch(detail::Op::bit_and, place, bits);
}

template <std::integral T>
Var<T> fetch_or(const Reference<T>&& place, const detail::ConvertsTo<T> auto& bits) {
  return detail::fetch(detail::Op::bit_or, place, bits);
}

template <std::integral T>
Var<T> fetch_xor(const Reference<T>&& place, const detail::ConvertsTo<T> auto& bits) {
  return detail::fetch(detail::Op::bit_xor, place, bits);
}

/// Stores the value.
template <detail::Number T>
Var<T> exchange(const Reference<T>&& place, const detail::ConvertsTo<T> auto& value) {
  return detail::fetch(detail::Op::select, place, value);
}

/// Stores `desired` if the place has the same bits as `expected`. The exchange happened exactly if the returned value
/// has those bits.
///
/// A loop that uses this on some data is trusted to handle its own races on that data. Iterations run in lockstep
/// gangs, so an iteration may try again after a failure, but must never wait for another to make progress.
template <detail::Number T>
Var<T> compare_exchange(const Reference<T>&& place, const detail::ConvertsTo<T> auto& expected,
                        const detail::ConvertsTo<T> auto& desired) {
  return detail::fetch(detail::Op::equal, place, desired, expected);
}

}  // namespace lacuna
