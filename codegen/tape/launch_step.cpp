#include "codegen/tape/launch_step.hpp"

#include "codegen/tape/backward_pass.hpp"
#include "codegen/tape/tape_state.hpp"

namespace lacuna::detail {

LaunchStep::LaunchStep(TapeState& tape, const CompiledKernel& stage, const Trace& trace,
                       const Differentiation::Settings& settings)
    : Step(trace.describe()),
      stage_(stage),
      adjoint_name_(trace.kernel() + " (adjoint)"),
      outline_(trace.outline()),
      options_{.is_constant = settings.is_constant, .is_differentiated_again = settings.forward != nullptr} {
  const ir::Resources& resources = trace.resources();
  outline_.release();
  outline_.rename(adjoint_name_);
  for (int index = 0; index < std::ssize(resources.list); ++index) {
    const Datum datum = datum_of(resources, index);
    const passes::Use& use = stage.footprint[index];
    Source& source = sources_.emplace_back(Source{resources[index], WeakDatum(datum), nullptr, has_gradient(datum)});
    if (source.resource.log) source.log = source.resource.log->stand_in();
    source.resource.array = nullptr;
    source.resource.log = nullptr;
    if (use.loads) inputs.push_back(key_of(datum));
    if (use.writes) outputs.push_back(key_of(datum));
    deactivates_ |= use.deactivates;
    has_adjoint_ |= use.deactivates || (use.writes && source.has_gradient);
  }
  for (const auto [input, output, is_reread] : launcher_of(trace).derived().flow(stage, resources).edges) {
    if (!settings.is_constant)
      edges.push_back({key_of(datum_of(resources, input)), key_of(datum_of(resources, output)), is_reread});
  }
  if (has_adjoint_) keep_what_is_needed(tape, trace, settings.forward != nullptr);
}

void LaunchStep::keep_what_is_needed(TapeState& tape, const Trace& trace, bool is_in_forward_mode) {
  const ir::Resources& resources = trace.resources();
  for (int index = 0; index < std::ssize(sources_); ++index) options_.zero_gradients.insert(index);
  Trace derived = trace.outline();
  autodiff::Bindings bindings(derived, gradients_of(resources));
  const DerivedKernels::Derived& adjoint = launcher_of(trace).derived().adjoint(stage_, bindings, options_);
  options_.zero_gradients = adjoint.adjoint.overwritten;
  needs_order_ = adjoint.adjoint.needs_order;

  for (const auto& tree : resources.trees) tape.need({{}, tree});
  for (int index = 0; index < std::ssize(sources_); ++index) {
    const auto uses = [&](const CompiledKernel& kernel) {
      return kernel.footprint[index].loads || kernel.footprint[index].writes;
    };
    if (std::ranges::none_of(adjoint.kernels, uses)) continue;
    const Datum datum = datum_of(resources, index);
    if (datum.tree) tape.need(datum);
    if (!datum.array || pinned_.contains(datum.array->serial())) continue;
    Pinned& pinned = pinned_[datum.array->serial()] = {tape.histories().keep(*datum.array)};
    if (is_in_forward_mode && datum.array->has_tangent())
      pinned.tangent = tape.histories().keep(*datum.array->tangent());
  }
}

Trace LaunchStep::bind_resources(Rewinder& rewinder) const {
  Trace trace = outline_.outline();
  std::map<std::uint64_t, std::shared_ptr<ArrayState>> views;
  for (const Source& source : sources_) {
    const Datum datum = source.datum.lock();
    if (source.log) trace.bind(source.log);
    if (datum.tree) trace.bind_in_tree(datum.tree, source.resource.node, source.resource.field);
    if (!datum.array || source.log) continue;
    std::shared_ptr<ArrayState>& view = views[datum.array->serial()];
    const auto pinned = pinned_.find(datum.array->serial());
    if (!view && pinned != pinned_.end()) {
      const auto& [values, tangent] = pinned->second;
      view = datum.array->view(rewinder.find(*datum.array, values),
                               tangent ? datum.array->view(rewinder.find(*datum.array->tangent(), *tangent)) : nullptr);
    }
    trace.bind(ArrayHandle(view ? view : datum.array), source.resource.member);
  }
  return trace;
}

std::vector<Datum> LaunchStep::find_gradients(const BackwardPass& pass, const ir::Resources& resources) const {
  std::vector<Datum> gradients = gradients_of(resources);
  for (std::size_t index = 0; index < gradients.size(); ++index) {
    const Datum datum = sources_[index].datum.lock();
    if (datum.array && sources_[index].has_gradient) gradients[index] = gradient_of(datum);
    if (gradients[index].tree) gradients[index].tree = pass.home_of(datum.tree);
  }
  return gradients;
}

void LaunchStep::reverse(BackwardPass& pass, bool is_on_path) {
  for (const Undo& undo : undos) pass.undo(undo);
  if (!has_adjoint_ || !(is_on_path || deactivates_)) return;

  autodiff::AdjointOptions options = options_;
  std::erase_if(options.zero_gradients,
                [&](int resource) { return !pass.stands_for_zero(sources_[resource].datum.lock()); });
  const DerivedKernels::Derived* derived = nullptr;
  const auto bind_all = [&] {
    Trace trace = bind_resources(pass.rewinder);
    autodiff::Bindings bindings(trace, find_gradients(pass, trace.resources()));
    derived = &launcher_of(trace).derived().adjoint(stage_, bindings, options);
    return trace;
  };
  Trace trace = bind_all();
  const autodiff::Adjoint& adjoint = derived->adjoint;
  for (const autodiff::Binding& binding : derived->bindings) {
    if (binding.kind != autodiff::Binding::Kind::gradient || !sources_[binding.of].has_gradient) continue;
    const Datum datum = sources_[binding.of].datum.lock();
    adjoint.overwritten.contains(binding.of) ? pass.set_stands_for_zero(datum, false)
                                             : (void)pass.ready_gradient(datum);
  }

  std::int64_t rows = adjoint.fewest_rows;
  if (adjoint.survey) {
    run(pass, derived->kernels.back(), trace, nullptr);
    if (adjoint.rows >= 0) {
      std::int64_t counted = 0;
      trace.resources()[adjoint.rows].array->read(0, 1, &counted);
      rows = std::max(rows, counted);
    }
    trace = bind_all();
  }
  trace.set_saved_rows(rows);
  run(pass, derived->kernels.front(), trace, pass.settings().forward);
  for (const int resource : adjoint.left_to_clear) pass.set_stands_for_zero(sources_[resource].datum.lock(), true);
}

/// A kernel that performs the stage's writes does so on views of the arrays, but on the trees themselves.
void LaunchStep::run(BackwardPass& pass, const CompiledKernel& kernel, const Trace& trace, ForwardRun* forward) const {
  bool writes_trees = false;
  for (int index = 0; index < std::ssize(sources_); ++index) {
    const passes::Use& use = kernel.footprint[index];
    if (!trace.resources()[index].is_in_tree() || !use.writes) continue;
    pass.rollback().before({datum_of(trace.resources(), index), false, change_of(use)});
    writes_trees = true;
  }
  execute(kernel, trace.outline(), forward, {.order = autodiff::Order::second});
  for (const Undo& undo : undos) {
    if (writes_trees) undo.image.restore(*undo.tree.lock().tree);
  }
}

void LaunchStep::list_kept(std::vector<Kept>& kept) const {
  for (const Source& source : sources_) {
    if (source.resource.is_in_tree() || source.log) continue;
    const std::shared_ptr<ArrayState> array = source.datum.lock().array;
    const auto pinned = pinned_.find(array->serial());
    if (pinned == pinned_.end()) continue;
    pinned->second.values.list_kept(*array, kept);
    if (pinned->second.tangent) pinned->second.tangent->list_kept(*array->tangent(), kept);
  }
  for (const Undo& undo : undos) kept.push_back(undo.kept());
}

void LaunchStep::count_shares(ShareCounts& shares) const {
  for (const Source& source : sources_) ++shares[source.datum.array().get()];
}

/// That of the stage's outermost loop or branch.
std::string LaunchStep::place() const {
  int location = -1;
  ir::walk(stage_.function.body, [&](const ir::Instruction& each) {
    if (each.location >= 0 && (location < 0 || each.location < location)) location = each.location;
  });
  return location < 0 ? name : fmt::format("{} ({})", name, describe_source(outline_.locations()[location]));
}

}  // namespace lacuna::detail
