// Summarizes what a kernel may do to each of its resources, so that the runtime and the tape can prepare a launch
// without reading IR. For `parallel_for(n, [&](Int i) { y[i] += x[i]; })`, the footprint says that `x` is loaded and
// `y` is written.
#pragma once

#include "codegen/ir/ir.hpp"
#include "runtime/module/footprint.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

Footprint find_footprint(const ir::Function& kernel, const Signature& signature);

}  // namespace lacuna::detail::passes
