#pragma once

#include <functional>

#include <lacuna/lacuna.hpp>

namespace lacuna::bench {

/// Records `simulate`, which adds to `loss`, on a new tape, and goes backward.
inline void differentiate(Context& context, const Scalar<float>& loss, const std::function<void()>& simulate) {
  loss.write(0);
  Tape tape(context);
  tape.record(simulate);
  tape.backward(loss);
}

}  // namespace lacuna::bench
