// Finds the ties that spoil a second derivative because they are split across loops.
//
// If one loop stores a cosine of 1 and another clamps it, the second loop sees a true kink, and gives each side half
// of the adjoint. But the cosine only *touches* the kink, and its side should get all of it. The gradient is right
// either way, as the cosine has no slope there, but the Hessian gets half of the cosine's curvature.
//
// So after a tie the tape goes backward twice, and the first pass *leans*: it weighs the sides of each tie differently.
// At a true kink that changes the gradient. If it changes only the Hessian, a tie is touching.
#pragma once

#include "tape/backward_pass.hpp"
#include "tape/tape_state.hpp"

namespace lacuna::detail {

class TouchingTies {
 public:
  /// Construct this after the pass that leans. It keeps the gradients of the data that has tangents.
  explicit TouchingTies(const TapeState& tape);

  /// Call this after the ordinary pass. Gives the data whose second derivative is spoiled, if there is any.
  [[nodiscard]] std::optional<Datum> find_victim() const;

 private:
  ContextState* context_;
  std::vector<std::pair<Datum, PrivateCopy>> leaning_gradients_;
};

}  // namespace lacuna::detail
