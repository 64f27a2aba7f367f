#pragma once

#include <tbb/global_control.h>

namespace lacuna::testing {

/// While this lives, a context may have more threads than the machine has cores.
class ManyThreads {
  tbb::global_control control_{tbb::global_control::max_allowed_parallelism, 16};
};

}  // namespace lacuna::testing
