#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

class ContextState;
struct LayoutState;

/// What an array or a field holds. The tangent of a gradient is a tangent.
enum class Role : std::uint8_t { value, gradient, tangent };

/// What is known of the contents of a gradient or a tangent. Safe from any thread.
class LACUNA_EXPORT Derivative {
 public:
  enum class State : std::uint8_t {
    zero,
    live,
    spent,    ///< a tangent left by a finished forward run; the next run does not take it as a seed
    partial,  ///< a gradient, or its tangent, that lacks the part for cells that are no longer active
  };

  Derivative(Role role, std::function<void()> write_zeros) : role_(role), write_zeros_(std::move(write_zeros)) {}

  [[nodiscard]] Role role() const { return role_; }
  [[nodiscard]] State state() const { return state_; }
  void set_state(State state) { state_ = state; }

  /// In the state `partial`: a tree that has the whole derivative, if one is still known.
  std::shared_ptr<LayoutState> whole;

  void clear();
  /// Call this before a write, so that a new seed starts from zero and not from what the last run left.
  void prepare_write() {
    if (state_ == State::zero || state_ == State::spent) revive();
  }

 private:
  void revive();

  Role role_;
  std::function<void()> write_zeros_;
  std::atomic<State> state_ = State::zero;
  std::mutex mutex_;
};

/// A context's service that knows all its gradients and tangents. Safe from any thread.
class LACUNA_EXPORT Derivatives {
 public:
  explicit Derivatives(ContextState& /*context*/) {}

  /// The pointer shares the ownership of whatever holds the data.
  void add(const std::shared_ptr<Derivative>& derivative);
  [[nodiscard]] std::vector<std::shared_ptr<Derivative>> all(Role role);

  std::atomic<bool> is_in_forward_mode = false;
  /// Whether any forward run has had a seed.
  std::atomic<bool> has_spent_seeds = false;

 private:
  std::mutex mutex_;
  std::vector<std::weak_ptr<Derivative>> known_;
};

}  // namespace lacuna::detail
