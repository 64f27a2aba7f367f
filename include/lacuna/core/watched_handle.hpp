// The body of a kernel's loop or branch is traced once, however often it runs. So a handle that the body rebinds would
// refer to the wrong data in the next iteration, or after a branch that was not taken. Each public handle keeps its
// state in a `Watched`, through which the trace notices the rebinding and refuses the kernel.
#pragma once

#include <concepts>
#include <memory>
#include <utility>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

class HandleWatch;

/// What a handle refers to.
struct HandleTarget {
  template <class T>
  HandleTarget(const std::shared_ptr<T>& whole, int which = 0) : pin(whole), object(whole.get()), part(which) {}
  HandleTarget() = default;

  std::weak_ptr<const void> pin;  ///< keeps a later object from taking the address
  const void* object = nullptr;
  int part = 0;
};

/// Null unless this thread is tracing a kernel, and has come to a loop or a branch.
LACUNA_EXPORT HandleWatch* active_handle_watch() noexcept;
LACUNA_EXPORT void note_read(HandleWatch& watch, const void* handle) noexcept;
/// `before` is null for a handle that is being made, and `after` for one that is being destroyed.
LACUNA_EXPORT void note_change(HandleWatch& watch, const void* handle, const HandleTarget* before,
                               const HandleTarget* after) noexcept;

/// `State` is a shared pointer, or has a member `target()`.
template <class State>
class Watched {
 public:
  Watched() noexcept { note_made(); }
  explicit Watched(State state) noexcept : state_(std::move(state)) { note_made(); }
  Watched(const Watched& other) noexcept
    requires std::copyable<State>
      : Watched(*other) {}
  Watched(Watched&& other) noexcept : Watched(other.take()) {}

  ~Watched() {
    if (HandleWatch* const watch = active_handle_watch()) {
      const HandleTarget before = target_of(state_);
      note_change(*watch, this, &before, nullptr);
    }
  }

  // NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies first
  Watched& operator=(const Watched& other) noexcept
    requires std::copyable<State>
  {
    replace(*other);
    return *this;
  }

  Watched& operator=(Watched&& other) noexcept {
    replace(other.take());
    return *this;
  }

  const State& operator*() const noexcept { return note_use(), state_; }
  State& operator*() noexcept { return note_use(), state_; }
  const State* operator->() const noexcept { return &**this; }
  State* operator->() noexcept { return &**this; }

 private:
  static HandleTarget target_of(const State& state) noexcept {
    if constexpr (requires { state.target(); }) {
      return state.target();
    } else {
      return state;
    }
  }

  void note_use() const noexcept {
    if (HandleWatch* const watch = active_handle_watch()) note_read(*watch, this);
  }

  void note_made() const noexcept {
    if (HandleWatch* const watch = active_handle_watch()) {
      const HandleTarget after = target_of(state_);
      note_change(*watch, this, nullptr, &after);
    }
  }

  State replace(State state) noexcept {
    if (HandleWatch* const watch = active_handle_watch()) {
      const HandleTarget before = target_of(state_);
      const HandleTarget after = target_of(state);
      note_change(*watch, this, &before, &after);
    }
    return std::exchange(state_, std::move(state));
  }

  State take() noexcept {
    note_use();
    return replace(State());
  }

  State state_;
};

template <class State>
inline constexpr bool is_watched = false;
template <class State>
inline constexpr bool is_watched<Watched<State>> = true;

}  // namespace lacuna::detail
