// What the compiler tells the runtime and the tape about how a kernel uses its resources.
#pragma once

#include <vector>

namespace lacuna::detail {

/// What a kernel may do to one of its resources.
struct ResourceUse {
  bool loads = false;
  bool tests = false;  ///< asks which cells are active, as a sweep also does
  bool stores = false;
  bool writes = false;  ///< by a store or an atomic
  bool activates = false;
  bool deactivates = false;
};

/// One for each resource.
using Footprint = std::vector<ResourceUse>;

/// How a kernel's floats depend on each other.
struct Flow {
  struct Edge {
    int input;
    int output;
    bool is_reread;  ///< the input may be read after the kernel has written it
  };

  std::vector<Edge> edges;
};

}  // namespace lacuna::detail
