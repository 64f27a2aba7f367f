#pragma once

#include <set>

#include "codegen/ir/ir.hpp"
#include "codegen/ir/resources.hpp"

namespace lacuna::detail::autodiff {

/// Where some code meets what it has itself written. Each iteration of a parallel loop counts on its own.
struct Hazards {
  /// The loads and tests of activity that may come after a write, and every claim and fetch.
  std::set<const ir::Instruction*> rereads;
  /// Whether a store may come after another write to the same resource.
  bool overwrites = false;

  [[nodiscard]] bool rereads_from(int resource) const {
    return std::ranges::any_of(rereads, [&](const auto* read) { return read->attributes.resource == resource; });
  }
};

Hazards find_hazards(const ir::Region& region, const ir::Resources& resources);

/// The adjoint of an iteration recomputes it from the data as it was before, which a reread would not see. So the
/// adjoint first *performs* the iteration's writes on a copy, and saves what each reread gives.
///
/// In the result, a reread has its row as a further operand, and one more than its first column as its immediate. A
/// write that must be performed has an immediate of 1. That form is only for a Replayer.
struct Logged {
  ir::Function kernel;
  std::int64_t columns = 0;
};

/// Once the writes are performed, even a read that comes before them would see them. So an adjoint that performs needs
/// `all_reads` of those resources logged.
Logged log_rereads(const ir::Function& kernel, const ir::Resources& resources, bool all_reads);

}  // namespace lacuna::detail::autodiff
