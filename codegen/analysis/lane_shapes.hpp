// Finds how each value of a lowered task differs among the lanes of a gang. The emitter needs this to keep uniform
// values in scalar registers, and to tell a row of memory from a gather:
//
//     %i = add %start, lane         stride 1
//     %p = element [4] %data, %i    stride 4, so reading floats at %p is one vector load
//     %k = read %p                  varying
//     %q = element [4] %data, %k    varying, so reading at %q is a gather
#pragma once

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::passes {

/// How a value differs among the lanes of a gang. Unless it is `varying`, lane k holds lane 0's value plus k strides,
/// so one scalar stands for all the lanes.
struct LaneShape {
  bool varying = false;
  std::int64_t stride = 0;

  [[nodiscard]] bool is_uniform() const { return !varying && stride == 0; }
  bool operator==(const LaneShape&) const = default;
};

/// The shape of each value of a lowered function.
std::vector<LaneShape> classify_lanes(const ir::Function& function);

}  // namespace lacuna::detail::passes
