// The loops of the CPU, where a thread runs a group of items with a gang of SIMD lanes.
#pragma once

#include "codegen/lower/device_lowering.hpp"

namespace lacuna::detail::passes {

/// Builds the loops of a range task around `body`. The lanes run along the last axis.
void build_cpu_range(TaskBuilder& code, const LoopBody& body);

std::unique_ptr<Sweep> make_cpu_sweep(TaskBuilder& code, const TaskSpec& spec);
std::unique_ptr<ScatterLowering> make_cpu_scatter(TaskBuilder& code, const ScatterStrategy& scatter);

}  // namespace lacuna::detail::passes
