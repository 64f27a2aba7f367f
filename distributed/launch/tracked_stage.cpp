#include "distributed/launch/tracked_stage.hpp"

#include "codegen/compiler.hpp"

namespace lacuna::detail::distributed {

TrackedStage::TrackedStage(const CompiledKernel& stage, const ir::Function& analyzed, const Arguments& arguments,
                           const StagePlan& plan)
    : arguments_(arguments) {
  std::vector<std::int32_t> options;
  for (const reach::Suspect& suspect : plan.suspects)
    options.insert(options.end(), {suspect.resource, suspect.is_activity ? 1 : 0});
  for (const auto& logged : plan.logged) options.insert(options.end(), {logged.first, 2});
  LiveBindings bindings(arguments_);
  const auto make = [&](DerivedTracker& made) {
    ir::Function tracked = reach::mark_uses(analyzed, plan.suspects, bindings, made.marks);
    if (!plan.logged.empty()) tracked = reach::log_writes(tracked, plan.logged, bindings, made.log);
    made.kernels.emplace_back(make_source({std::move(tracked)}, bindings.signature()));
  };
  DerivationCache& cache = arguments.context().service<Launcher>().derivations();
  derived_ = &cache.derive<DerivedTracker>(stage, bindings, std::move(options), make);
}

}  // namespace lacuna::detail::distributed
