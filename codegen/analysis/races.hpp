// A parallel loop has a *race* if its result depends on the order of its iterations: two of them use one element, in
// ways that do not commute. The indices put each loop in one of three classes. It is proved safe, and runs as it is; or
// it is proved racy, and refused; or neither, and is checked as it runs (see race_checks.hpp).
//
//     y[i] = x[i - 1]            safe: each iteration writes its own element, and nothing writes x
//     x[i] = x[i - 1]            racy: iteration i reads what iteration i - 1 writes
//     x[to[i]] = 2 * x[to[i]]    checked: it is a race only if `to` repeats an index
#pragma once

#include "codegen/analysis/accesses.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

/// Two accesses that would be a race if different iterations made them to one element. They may be the same access.
struct Conflict {
  const MemoryAccess* write;
  const MemoryAccess* other;
};

/// Accesses of one kind to an element may come in any order: loads, stores, or atomics with one combiner.
using AccessKind = std::pair<Op, Op>;
AccessKind kind_of(const ir::Instruction& access);

/// Those that the indices do not rule out. Data that the loop changes by compare-and-swap has none: that operation is
/// how iterations settle among themselves who uses what.
std::vector<Conflict> find_conflicts(const LoopAccesses& loop);

/// Each has an `is_active`, and a write by which another iteration may change its answer.
std::vector<Conflict> find_activity_conflicts(const LoopAccesses& loop);

/// Throws UsageError for a loop that is proved racy, and sets `is_checked` on those that are not proved safe. It leaves
/// alone the loops that the user has declared independent.
void classify_races(ir::Function& kernel, const Signature& signature);

}  // namespace lacuna::detail::passes
