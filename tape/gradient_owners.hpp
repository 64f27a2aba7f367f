#pragma once

#include <map>
#include <mutex>

#include "tape/data/datum.hpp"

namespace lacuna::detail {

class TapeState;

/// A context's service that knows which backward pass last set each gradient. Safe from any thread.
///
/// An optimizer records again for each of its steps, and one recording may leave out a parameter that the last one
/// used. That parameter's gradient is then zero, and must not keep its old value. So a pass *supersedes* a whole
/// earlier pass if both belong to the same Tape, or if the earlier recording is gone and the two passes share a
/// gradient.
class GradientOwners {
 public:
  explicit GradientOwners(ContextState& /*context*/) {}

  /// Call this after a pass. It zeroes the gradients that only the superseded passes set. If `continues` is set, the
  /// new pass takes those gradients over instead, and the next pass zeroes them.
  void take_over(const TapeState& tape, bool continues);

 private:
  struct Pass {
    std::uint64_t tape;
    std::weak_ptr<const void> recording;
  };

  struct Owned {
    std::weak_ptr<Derivative> gradient;
    std::shared_ptr<const Pass> pass;
  };

  std::mutex mutex_;
  std::map<DatumKey, Owned> owned_;  // by the datum whose gradient it is
};

}  // namespace lacuna::detail
