#include "codegen/passes/pipeline.hpp"

#include "codegen/ir/rewriter.hpp"
#include "codegen/ir/verifier.hpp"
#include "codegen/passes/contention.hpp"
#include "codegen/passes/dead_code.hpp"
#include "codegen/passes/index_guards.hpp"
#include "codegen/passes/list_lengths.hpp"
#include "codegen/passes/lower.hpp"
#include "codegen/passes/proof_checks.hpp"
#include "codegen/passes/races.hpp"
#include "codegen/passes/rules.hpp"

namespace lacuna::detail::passes {

ir::Function tidy(ir::Function kernel, const ir::Resources& resources) {
  remove_dead_code(kernel);
  ir::verify(kernel, ir::Level::abstract, resources);
  return kernel;
}

Source run_front_end(ir::Function promoted, const Trace& trace) {
  const ir::Resources& resources = trace.resources();
  Source source;
  source.literal = tidy(std::move(promoted), resources);
  source.simplified = tidy(ir::Rewriter(source.literal).run(), resources);
  source.simplified = tidy(track_list_lengths(source.simplified, resources), resources);
  if (any_instruction(source.simplified.body, is_general_update))
    source.simplified = tidy(remove_contention(source.simplified, resources, Atomics::general), resources);
  classify_races(source.simplified, trace);
  return source;
}

Lowered run_back_end(const ir::Function& kernel, const ir::Resources& resources, const Target& target) {
  Lowered lowered;
  lowered.optimized = tidy(remove_rules(kernel), resources);
  lowered.optimized = check_index_proofs(std::move(lowered.optimized), resources);
  lowered.optimized = tidy(remove_contention(lowered.optimized, resources), resources);
  const auto guarded = guard_indices(lowered.optimized, resources, ir::Builder::Mode::optimizing);
  lowered.program = lower(guarded ? *guarded : lowered.optimized, resources, target);
  for (const Task& task : lowered.program.tasks) ir::verify(task.function, ir::Level::lowered, resources);
  return lowered;
}

}  // namespace lacuna::detail::passes
