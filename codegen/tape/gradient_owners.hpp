#pragma once

#include <map>
#include <mutex>

#include "codegen/tape/datum.hpp"

namespace lacuna::detail {

class TapeState;

/// A context's service that knows which backward pass last set each gradient. Safe from any thread.
///
/// An optimizer records again for each of its steps, and one recording may leave out a parameter that the last one
/// used. That parameter's gradient is then zero, and must not keep its old value. So a pass *supersedes* an earlier one
/// as a whole if it is of the same Tape, or if the earlier recording is gone and the two have a gradient in common.
class GradientOwners {
 public:
  explicit GradientOwners(ContextState& /*context*/) {}

  /// Call this after a pass. It zeroes what is left of those that it supersedes. A pass that `continues` them takes
  /// that over instead, for the next one to zero.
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
