// Read-after-write hazards within one iteration. An adjoint recomputes an iteration from the data as it was before the
// launch, which is wrong for a *reread*, such as the second `x[i]` in
//
//     x[i] = a * x[i];  y[i] = sin(x[i]);
//
// So the adjoint first *performs* the iteration's writes on a copy of the data, and saves the result of each reread.
#pragma once

#include <set>

#include "codegen/ir/ir.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::autodiff {

/// Where code accesses what it has itself written. Each iteration of a parallel loop is considered separately.
struct Hazards {
  /// The loads and tests of activity that may come after a write, and every claim and fetch.
  std::set<const ir::Instruction*> rereads;
  /// Whether a store may come after another write to the same resource.
  bool overwrites = false;

  [[nodiscard]] bool rereads_from(int resource) const {
    return std::ranges::any_of(rereads, [&](const auto* read) { return read->attributes.resource == resource; });
  }
};

Hazards find_hazards(const ir::Region& region, const Signature& signature);

/// A kernel that is annotated for a Replayer, and is valid for nothing else. A reread has its row of the saved table as
/// an extra operand, and its first column plus one as its immediate. A write to perform has an immediate of 1.
struct Logged {
  ir::Function kernel;
  std::int64_t columns = 0;
};

/// Once the writes are performed, even a read that comes before them would see them. So an adjoint that performs writes
/// sets `all_reads`, which logs every read of the resources that are reread.
Logged log_rereads(const ir::Function& kernel, const Signature& signature, bool all_reads);

}  // namespace lacuna::detail::autodiff
