#pragma once

#include <set>
#include <thread>

#include "core/array/array_state.hpp"
#include "core/recorder.hpp"

namespace lacuna::detail {

/// The lazy arrays that were made in one scope of differentiation. A derivative belongs to an array and not to a
/// version of it. So lazy arrays are evaluated before any of their inputs is written, before another scope begins, and
/// before this scope ends. Arrays that are dead by then, such as the temporaries of an expression, cost nothing.
class PendingArrays {
 public:
  explicit PendingArrays(Recorder& scope) : scope_(scope) {}

  [[nodiscard]] Recorder& scope() const { return scope_; }
  [[nodiscard]] bool is_of_this_thread() const { return thread_ == std::this_thread::get_id(); }

  void add(const std::shared_ptr<ArrayState>& array) {
    if (arrays_.size() == arrays_.capacity()) {
      std::erase_if(arrays_, [](const auto& known) { return known.expired(); });
      arrays_.reserve(2 * arrays_.size());
    }
    arrays_.push_back(array);
  }

  void note_read(const ArrayState& input) { inputs_.insert(input.serial()); }
  [[nodiscard]] bool may_read(const ArrayState& array) const { return inputs_.contains(array.serial()); }

  void before_write(const ArrayState& array) {
    if (may_read(array)) evaluate_all();
  }

  void evaluate_all() {
    for (const std::weak_ptr<ArrayState>& known : std::vector(arrays_)) {
      if (const std::shared_ptr<ArrayState> array = known.lock()) (void)ArrayHandle(array).shared();
    }
    arrays_.clear();
    inputs_.clear();
  }

 private:
  Recorder& scope_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::vector<std::weak_ptr<ArrayState>> arrays_;
  std::set<std::uint64_t> inputs_;
};

}  // namespace lacuna::detail
