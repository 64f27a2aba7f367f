#include "tape/steps/launch_step.hpp"

#include "tape/backward_pass.hpp"
#include "tape/tape_state.hpp"

namespace lacuna::detail {
namespace {

/// On a GPU, the tangents of a log's entries need the room that the user reserved for the entries.
std::shared_ptr<EntryLog> twin_of(const std::shared_ptr<EntryLog>& log) {
  if (!log) return nullptr;
  std::shared_ptr<EntryLog> twin = log->empty_twin();
  if (log->context()->gpu()) twin->reserve(log->reserved());
  return twin;
}

}  // namespace

LaunchStep::LaunchStep(TapeState& tape, const CompiledKernel& stage, const Arguments& arguments,
                       const Differentiation::Settings& settings)
    : Step(arguments.describe()),
      stage_(stage),
      kernel_name_(arguments.kernel()),
      without_data_(arguments),
      resources_(arguments.resources()),
      options_{.is_constant = settings.is_constant, .is_differentiated_again = settings.forward != nullptr} {
  const Resources& resources = arguments.resources();
  without_data_.release();
  without_data_.rename(kernel_name_);
  for (int index = 0; index < std::ssize(resources.list); ++index) {
    const Datum datum = datum_of(resources, index);
    const ResourceUse& use = stage.footprint[index];
    const Source& source =
        sources_.emplace_back(Source{WeakDatum(datum), twin_of(resources[index].log), has_gradient(datum)});
    if (use.loads) inputs.push_back(key_of(datum));
    if (use.writes) outputs.push_back(key_of(datum));
    deactivates_ |= use.deactivates;
    has_adjoint_ |= use.deactivates || (use.writes && source.has_gradient);
  }
  for (const auto [input, output, is_reread] : launcher_of(arguments).flow(stage, arguments).edges) {
    if (!settings.is_constant)
      edges.push_back({key_of(datum_of(resources, input)), key_of(datum_of(resources, output)), is_reread});
  }
  if (has_adjoint_ && !settings.is_constant) rank_flow = rank_flow_of(stage, arguments);
  if (has_adjoint_) keep_what_is_needed(tape, arguments, settings.forward != nullptr);
}

void LaunchStep::keep_what_is_needed(TapeState& tape, const Arguments& arguments, bool is_in_forward_mode) {
  const Resources& resources = arguments.resources();
  for (int index = 0; index < std::ssize(sources_); ++index) options_.zero_gradients.insert(index);
  Arguments derived = arguments;
  LiveBindings bindings(derived, gradients_of(resources));
  const DerivedKernels::Adjoint& adjoint = DerivedKernels(arguments).adjoint(stage_, bindings, options_);
  options_.zero_gradients = adjoint.adjoint.overwritten;
  needs_order_ = adjoint.adjoint.needs_order;

  for (const auto& tree : resources.trees) tape.need({{}, tree});
  for (int index = 0; index < std::ssize(sources_); ++index) {
    const auto uses = [&](const CompiledKernel& kernel) {
      return kernel.footprint[index].loads || kernel.footprint[index].writes;
    };
    if (std::ranges::none_of(adjoint.kernels, uses)) continue;
    sources_[index].is_kept = true;
    const Datum datum = datum_of(resources, index);
    if (datum.tree) tape.need(datum);
    if (!datum.array || pinned_.contains(datum.array->serial())) continue;
    Pinned& pinned = pinned_[datum.array->serial()] = {tape.histories().keep(*datum.array)};
    if (is_in_forward_mode && datum.array->has_tangent())
      pinned.tangent = tape.histories().keep(*datum.array->tangent());
  }
}

Arguments LaunchStep::bind_resources(const std::string& kernel_name, const OldArray& find_old) const {
  std::map<std::uint64_t, std::shared_ptr<ArrayState>> views;
  const auto find_data = [&](int index) -> ResourceData {
    if (sources_[index].log) return {.log = sources_[index].log};
    const Datum datum = sources_[index].datum.lock();
    if (datum.tree) return {.tree = datum.tree, .node = resources_[index].node, .field = resources_[index].field};
    const auto pinned = pinned_.find(datum.array->serial());
    if (pinned == pinned_.end() || !find_old) return {datum.array};
    std::shared_ptr<ArrayState>& view = views[datum.array->serial()];
    if (!view) view = find_old(*datum.array, pinned->second);
    return {view};
  };
  Arguments arguments = without_data_;
  arguments.rename(kernel_name);
  resources_.bind(arguments, find_data);
  return arguments;
}

std::vector<Datum> LaunchStep::find_gradients(const BackwardPass& pass, const Resources& resources) const {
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
  const DerivedKernels::Adjoint* derived = nullptr;
  const std::string adjoint_name = kernel_name_ + " (adjoint)";
  const OldArray rewound = [&](ArrayState& array, const Pinned& pinned) {
    const auto& [values, tangent] = pinned;
    return array.view(pass.rewinder.find(array, values),
                      tangent ? array.view(pass.rewinder.find(*array.tangent(), *tangent)) : nullptr);
  };
  const auto bind_all = [&] {
    Arguments arguments = bind_resources(adjoint_name, rewound);
    LiveBindings bindings(arguments, find_gradients(pass, arguments.resources()));
    derived = &DerivedKernels(arguments).adjoint(stage_, bindings, options);
    return arguments;
  };
  Arguments arguments = bind_all();
  const autodiff::Adjoint& adjoint = derived->adjoint;
  for (const Binding& binding : derived->bindings) {
    if (binding.kind != Binding::Kind::gradient || !sources_[binding.of].has_gradient) continue;
    const Datum datum = sources_[binding.of].datum.lock();
    const auto is_covered = [&] {
      return datum.tree || DerivedKernels(arguments)
                               .written_ranges(derived->kernels.front())
                               .covers(*datum.array->gradient(), arguments);
    };
    adjoint.overwritten.contains(binding.of) && is_covered() ? pass.set_stands_for_zero(datum, false)
                                                             : (void)pass.ready_gradient(datum);
  }

  std::int64_t rows = adjoint.fewest_rows;
  if (adjoint.prelude) {
    run(pass, derived->kernels.back(), arguments, nullptr);
    if (adjoint.rows >= 0) {
      std::int64_t counted = 0;
      arguments.resources()[adjoint.rows].array->read(0, 1, &counted);
      rows = std::max(rows, counted);
    }
    arguments = bind_all();
  }
  arguments.set_saved_rows(rows);
  if (const int one = 1; pass.leans) arguments.resources()[adjoint.lean].array->write(0, 1, &one, 0);
  ForwardRun* const forward = pass.settings().forward;
  const CompiledKernel& kernel = derived->kernels.front();
  run(pass, forward != nullptr ? kernel : pass.form_in_range(kernel, arguments), arguments, forward);
  for (const int resource : adjoint.left_to_clear) pass.set_stands_for_zero(sources_[resource].datum.lock(), true);
}

/// An adjoint that performs the stage's writes changes only views of the arrays, but changes the trees themselves.
void LaunchStep::run(BackwardPass& pass, const CompiledKernel& kernel, const Arguments& arguments,
                     ForwardRun* forward) const {
  bool writes_trees = false;
  for (int index = 0; index < std::ssize(sources_); ++index) {
    const ResourceUse& use = kernel.footprint[index];
    if (!arguments.resources()[index].is_in_tree() || !use.writes) continue;
    pass.rollback().before({datum_of(arguments.resources(), index), false, change_of(use)});
    writes_trees = true;
  }
  execute(kernel, arguments, forward, {.order = autodiff::Order::second}, is_wide);
  for (const Undo& undo : undos) {
    if (writes_trees) undo.image.restore(*undo.tree.lock().tree);
  }
}

void LaunchStep::list_kept(std::vector<Kept>& kept) const {
  for (int index = 0; index < resources_.size(); ++index) {
    if (!resources_[index].is_array()) continue;
    const std::shared_ptr<ArrayState> array = sources_[index].datum.lock().array;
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

std::set<DatumKey> LaunchStep::own_outputs() const {
  std::set<DatumKey> keys;
  for (const int resource : written_by_serial_code(stage_)) keys.insert(key_of(sources_[resource].datum.lock()));
  return keys;
}

std::map<DatumKey, Lookup> LaunchStep::lookups() const {
  std::map<DatumKey, Lookup> found;
  for (const auto& [resource, lookup] : find_lookups(stage_)) {
    Lookup& known = found[key_of(sources_[resource].datum.lock())];
    known = std::max(known, lookup);
  }
  return found;
}

/// Uses the source location of the stage's outermost loop or branch.
std::string LaunchStep::place() const {
  int location = -1;
  ir::walk(stage_.ir->function.body, [&](const ir::Instruction& each) {
    if (each.location >= 0 && (location < 0 || each.location < location)) location = each.location;
  });
  return location < 0 ? name : fmt::format("{} ({})", name, describe_source(without_data_.locations()[location]));
}

}  // namespace lacuna::detail
