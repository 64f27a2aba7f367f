// Writes a stencil and its adjoint as formulas. The text comes from the IR, so it shows what a kernel really computes.
//
// The kernel evaluates the stencil at one cell, whose coordinates are its first parameters. Its last instruction takes
// the stencil's components as operands.
#pragma once

#include <string>
#include <vector>

namespace lacuna::detail {

struct KernelIr;

namespace formulas {

struct Labels {
  int axes = 0;
  std::string result_name;
  std::vector<std::string> resource_names;  ///< These must all differ, since terms with equal text are merged.
};

/// Both throw UsageError if the kernel has a branch or a loop.
std::string forward_text(const KernelIr& kernel, const Labels& labels);
std::string adjoint_text(const KernelIr& kernel, const Labels& labels);

}  // namespace formulas
}  // namespace lacuna::detail
