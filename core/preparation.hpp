#pragma once

#include "core/context_state.hpp"
#include "core/fail.hpp"
#include "core/recorder.hpp"

namespace lacuna::detail {

/// Tells one `factorize` or `prepare` of a solver from the next. A checkpoint saves no solver with its state. So when
/// it runs a step again, it must check that the step solves with the same preparation as the first time.
class Preparation {
 public:
  /// Call this when the solver is prepared.
  void renew(ContextState& context) {
    serial_ = context.next_serial();
    is_from_backward_ = is_going_backward() && is_repeating();
  }

  /// Call this before each solve. Throws UsageError if the solver no longer has what the caller last gave it.
  void use(std::string_view solver) const {
    if (is_from_backward_ && !is_going_backward()) {
      fail("{} holds what a step of checkpoint gave it when backward ran that step again; factorize or prepare it anew",
           solver);
    }
    if (Recorder* const recorder = active_differentiation()) recorder->note_preparation(serial_, solver);
  }

 private:
  std::uint64_t serial_ = 0;
  bool is_from_backward_ = false;
};

}  // namespace lacuna::detail
