#pragma once

#include <utility>

#include <lacuna/core/watched_handle.hpp>

namespace lacuna::detail {

/// The library's way into its own handles, so that their public interfaces need not show their state.
struct Internals {
  template <class Handle>
  static auto& of(Handle& handle) {
    if constexpr (is_watched<decltype(handle.state_)>) {
      return *handle.state_;
    } else {
      return handle.state_;
    }
  }

  template <class Handle, class... Arguments>
  static Handle make(Arguments&&... arguments) {
    return Handle(std::forward<Arguments>(arguments)...);
  }
};

}  // namespace lacuna::detail
