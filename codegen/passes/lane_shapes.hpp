#pragma once

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::passes {

/// How a value differs among the lanes of a gang. Unless it is `varying`, lane k holds lane 0's value plus k strides,
/// so one scalar stands for it. That is how a row of memory is told from a gather.
struct LaneShape {
  bool varying = false;
  std::int64_t stride = 0;

  [[nodiscard]] bool is_uniform() const { return !varying && stride == 0; }
  bool operator==(const LaneShape&) const = default;
};

/// The shape of each value of a lowered function.
std::vector<LaneShape> classify_lanes(const ir::Function& function);

}  // namespace lacuna::detail::passes
