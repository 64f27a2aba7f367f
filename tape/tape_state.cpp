#include "tape/tape_state.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "core/fail.hpp"
#include "snode/storage/changes.hpp"
#include "tape/backward_pass.hpp"
#include "tape/forward_pass.hpp"
#include "tape/range.hpp"
#include "tape/seed_coverage.hpp"
#include "tape/steps/blind_steps.hpp"
#include "tape/steps/host_step.hpp"
#include "tape/steps/launch_step.hpp"
#include "tape/steps/rule_step.hpp"
#include "tape/ties.hpp"

namespace lacuna::detail {
namespace {

class UndoStep final : public Step {
 public:
  explicit UndoStep(Undo undo) : Step(""), undo_(std::move(undo)) {}

  void reverse(BackwardPass& pass, bool /*is_on_path*/) override { pass.undo(undo_); }
  void rewind(ForwardPass& pass) const override { pass.undo(undo_); }
  void forward(ForwardPass& /*pass*/) override {}
  void list_kept(std::vector<Kept>& kept) const override { kept.push_back(undo_.kept()); }

 private:
  Undo undo_;
};

std::string describe_image(const std::shared_ptr<TreeStorage>& tree, const TreeImage& image) {
  std::vector<std::string> parts;
  for (const int field : image.fields()) parts.push_back(describe({{}, tree, field}));
  if (image.has_topology()) parts.push_back(parts.empty() ? describe({{}, tree}) : "their topology");
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

void TapeState::record(Differentiation::Settings settings, const std::function<void()>& body) {
  Differentiation::Settings own = begin_recording(std::move(settings));
  failing_the_tape([&] { Differentiation::run(std::move(own), body); });
  end_recording();
}

Differentiation::Settings TapeState::begin_recording(Differentiation::Settings settings) {
  forward_serial_ = settings.forward != nullptr ? settings.forward->serial() : 0;
  settings.tape = this;
  is_in_checkpoint_ = settings.is_repeated;
  foreign_log_.emplace(*context_);
  // On a GPU a launch's fault is thrown later, and the user may catch it then.
  Gpu* const gpu = context_->gpu().get();
  if (gpu != nullptr) gpu->finish();
  earlier_gpu_faults_ = gpu != nullptr ? gpu->faults_thrown() : 0;
  return settings;
}

void TapeState::end_recording() {
  Gpu* const gpu = context_->gpu().get();
  if (gpu != nullptr) gpu->finish();
  has_failed_ |= gpu != nullptr && gpu->faults_thrown() != earlier_gpu_faults_;
  catch_up();
  foreign_log_.reset();
  recorded_steps_ = steps_.size();
  is_recorded_ = true;
}

void TapeState::mark_failed() {
  has_failed_ = true;
  undos_of_launch_ = nullptr;
  histories_.resume();
}

/// Marks the tape as failed if `work` throws.
void TapeState::failing_the_tape(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    mark_failed();
    throw;
  }
}

void TapeState::add(std::unique_ptr<Step> step) {
  step->label = label_;
  if (!step->name.empty()) step->takes_host_floats |= std::exchange(next_takes_host_floats_, false);
  if (!step->outputs.empty()) read_since_last_step_.clear();
  const std::scoped_lock lock(mutex_);
  steps_.push_back(std::move(step));
}

void TapeState::catch_up() {
  histories_.resume();
  if (!foreign_log_) return;
  for (ForeignWork& work : foreign_log_->take()) {
    for (const DatumFacts& output : work.outputs) {
      if (open_blocks_ > 0) foreign_writes_.try_emplace(output.key, work.name);
    }
    add(make_foreign_step(std::move(work), nodes_));
  }
}

std::shared_ptr<const void> TapeState::hold(std::shared_ptr<const void> object, std::string_view what,
                                            std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  return holdings_.hold(std::move(object), what, bytes, steps_.size());
}

void TapeState::record_read(const Datum& datum) {
  host_made_.note_host_read(*context_);
  if (read_since_last_step_.insert(key_of(datum)).second) add(make_read_step(datum));
}

void TapeState::record_launch(const CompiledKernel& kernel, const Arguments& arguments,
                              const Differentiation::Settings& settings, bool takes_host_floats,
                              StoredValues& stored_values) {
  Arguments whole = arguments;
  LiveBindings bindings(whole);
  const std::deque<CompiledKernel>& stages = DerivedKernels(arguments).stages(kernel, bindings);
  failing_the_tape([&] {
    for (int index = 0; index < std::ssize(whole.resources().list); ++index) meet({datum_of(whole.resources(), index)});
    for (const CompiledKernel& stage : stages) {
      next_takes_host_floats_ = takes_host_floats;
      const bool has_tangents = settings.forward != nullptr && !settings.is_constant;
      const bool is_wide = has_tangents && has_large_slopes(stage, whole);
      const auto order = has_tangents ? autodiff::Order::second : autodiff::Order::first;
      const std::optional<BoundKernel> settled =
          settings.is_constant ? std::nullopt : settled_form(stage, whole, order, stored_values);
      const CompiledKernel& form = settled ? *settled->kernel : stage;
      const CompiledKernel& plain = stages.size() == 1 ? kernel : stage;
      const bool settles_tangents = settled && has_tangents;
      if (settles_tangents) settings.forward->has_met_ties = true;
      LaunchStep& step =
          record_stage(form, settles_tangents ? form : plain, settled ? settled->arguments : whole, settings, is_wide);
      step.is_first_stage = &stage == &stages.front();
      stored_values.note(stage, whole);
    }
  });
}

/// `forward` does the same as the stage, and may have been compiled already.
LaunchStep& TapeState::record_stage(const CompiledKernel& stage, const CompiledKernel& forward,
                                    const Arguments& arguments, const Differentiation::Settings& settings,
                                    bool is_wide) {
  for (const Touch& touch : touches_of(stage.footprint, arguments.resources())) meet(touch);
  next_takes_host_floats_ &= !settings.is_constant;
  auto owned = std::make_unique<LaunchStep>(*this, stage, arguments, settings);
  LaunchStep& step = *owned;
  step.is_wide = is_wide;
  add(std::move(owned));

  Arguments own = arguments;
  LiveBindings bindings(own, gradients_of(arguments.resources()));
  const auto checks = options_.validate ? autodiff::RaceChecks::all : autodiff::RaceChecks::unless_independent;
  const CompiledKernel& guarded =
      DerivedKernels(arguments).guarded(forward, bindings, checks, step.needs_order() || settings.is_repeated);
  save_overwritten_rows(stage, arguments);
  undos_of_launch_ = &step.undos;
  execute(guarded, std::move(own), settings.forward, {settings.is_constant, autodiff::Order::second}, is_wide);
  undos_of_launch_ = nullptr;
  histories_.resume();
  if (step.has_adjoint()) {
    for (const auto& tree : arguments.resources().trees) need({{}, tree});
  }
  return step;
}

void TapeState::save_overwritten_rows(const CompiledKernel& stage, const Arguments& arguments) {
  for (int index = 0; index < std::ssize(stage.footprint); ++index) {
    const std::shared_ptr<ArrayState>& array = arguments.resources()[index].array;
    if (!array || !stage.footprint[index].writes) continue;
    const auto find_slabs = [&] { return DerivedKernels(arguments).written_ranges(stage).of(*array, arguments); };
    histories_.before_write(array, std::cref(find_slabs));
    if (forward_serial_ != 0 && array->has_tangent()) histories_.before_write(array->tangent(), std::cref(find_slabs));
  }
}

void TapeState::record_operation(const HostOperation& operation, bool is_constant) {
  failing_the_tape([&] {
    const std::vector<Touch> touches = touches_of(operation);
    for (const Touch& touch : touches) meet(touch);
    next_takes_host_floats_ &= !is_constant;
    if (operation.target.array) histories_.before_write(operation.target.array, [&] { return touches.back().slabs; });
    if (operation.target.tree) prepare_change(*operation.target.tree, change_of(operation));
    add(make_host_step(operation, is_constant));
    // The adjoint of a copy adds to the gradients of the cells that are active in the source after the copy.
    if (operation.source.tree) need({{}, operation.source.tree});
  });
}

void TapeState::record_rule(Rule rule) {
  failing_the_tape([&] {
    for (const Touch& touch : touches_of(rule)) meet(touch);
    add(make_rule_step(*this, std::move(rule)));
  });
}

void TapeState::open_label(std::string name) {
  labels_.push_back({std::move(name), label_});
  label_ = static_cast<int>(labels_.size()) - 1;
}

void TapeState::record_block(std::unique_ptr<Step> step, const std::function<void()>& body) {
  open_block();
  failing_the_tape(body);
  close_block(std::move(step));
}

void TapeState::open_block() {
  catch_up();
  foreign_writes_.clear();
  ++open_blocks_;
}

void TapeState::close_block(std::unique_ptr<Step> step) {
  catch_up();
  --open_blocks_;
  add(std::move(step));
}

void TapeState::meet(const Touch& touch) {
  const Datum& datum = touch.datum;
  if (role_of(datum) == Role::gradient) {
    fail("{} cannot be used while recording, as backward overwrites it; copy it first, or pass a Seed",
         describe(datum));
  }
  auto node = nodes_.find(key_of(datum));
  if (node == nodes_.end()) {
    const bool is_nameless = is_token(datum) || (datum.array && datum.array->name().empty());
    node = nodes_.emplace(key_of(datum), Path::Node{WeakDatum(datum), describe(datum), is_internal(datum), is_nameless})
               .first;
    if (datum.array && datum.array->is_borrowed()) borrowed_.push_back(datum.array);
  }
  node->second.has_gradient = has_gradient(datum);
  if ((touch.reads || touch.change != Change::none) && !std::exchange(node->second.is_used, true)) {
    node->second.is_input = touch.reads;
    note_first_use(touch);
  }
  next_takes_host_floats_ |= host_made_.is_read_by(touch);
  host_made_.note(touch);
  // The host may have written anything to borrowed memory.
  next_takes_host_floats_ |= touch.reads && datum.array && datum.array->is_borrowed() && holds_floats(datum);
  node->second.is_written |= touch.change != Change::none;
  if (datum.array && datum.array->is_borrowed()) refuse_overlap(touch);
  if (!datum.tree || needs_.contains(datum.tree->serial())) return;
  // Gradients are with respect to the cells that were active when the recording began.
  const std::vector<FieldInfo>& fields = datum.tree->structure().fields;
  {
    const std::scoped_lock lock(mutex_);
    needs_[datum.tree->serial()] = {datum.tree, std::ranges::count(fields, Role::gradient, &FieldInfo::role) > 0};
  }
  datum.tree->watchers().add(*this);
  SeedCoverage::note(*datum.tree, {}, /*is_recording=*/true);
}

/// The tape of a checkpoint's step leaves data that is older than the step to the tape of the whole recording.
void TapeState::note_first_use(const Touch& touch) {
  const Datum& datum = touch.datum;
  const bool is_older = key_of(datum).serial < first_serial_;
  next_takes_host_floats_ |= touch.reads && !is_older && !is_internal(datum) && holds_floats(datum);
  const bool is_intermediate = datum.array && datum.array->is_intermediate();
  if (is_intermediate && is_older && has_gradient(datum) && !is_in_checkpoint_) add(make_unseen_origin_step(datum));
}

void TapeState::refuse_overlap(const Touch& touch) const {
  const ArrayState& array = *touch.datum.array;
  for (const auto& other : borrowed_) {
    if (other.get() == &array || !other->overlaps(array)) continue;
    if (touch.change == Change::none && !nodes_.at(key_of({other})).is_written) continue;
    refuse_shared_memory(array, *other);
  }
}

void TapeState::need(const Datum& datum) {
  const std::scoped_lock lock(mutex_);
  Needs& needs = needs_.at(datum.tree->serial());
  needs.topology = true;
  if (datum.field < 0) return;
  needs.fields.insert(datum.field);
  needs.fields_ever.insert(datum.field);
}

std::vector<int> TapeState::fields_ever_needed(const TreeStorage& tree) const {
  const std::set<int>& fields = needs_.at(tree.serial()).fields_ever;
  return with_lengths(tree, {fields.begin(), fields.end()});
}

/// Undoing an activation leaves the other fields as they were, unless it is one of many in a block that is run again.
void TapeState::before_change(TreeStorage& tree, const TreeChange& change) {
  SeedCoverage::note(tree, change, !is_recorded_);
  const std::scoped_lock lock(mutex_);
  Needs& needs = needs_.at(tree.serial());
  const bool with_topology = needs.topology && change.change > Change::values;
  const bool takes_all = change.change == Change::anything || (with_topology && open_blocks_ > 0);
  std::vector<int> fields = fields_where(tree, [&](int field) {
    return needs.fields.contains(field) && (takes_all || std::ranges::count(change.fields, field) > 0);
  });
  if (fields.empty() && !with_topology) return;
  if (with_topology) fields = with_lengths(tree, std::move(fields));

  const Datum whole{{}, needs.tree.lock()};
  Undo undo{WeakDatum(whole),
            TreeImage(tree, forward_serial_ != 0 ? with_tangents(tree, fields) : fields, with_topology)};
  undo.description = describe_image(whole.tree, undo.image);
  for (const int field : fields) needs.fields.erase(field);
  if (with_topology) needs.topology = !needs.fields.empty();
  if (undos_of_launch_ != nullptr) return undos_of_launch_->push_back(std::move(undo));
  steps_.push_back(std::make_unique<UndoStep>(std::move(undo)));
  steps_.back()->label = label_;
}

void TapeState::stop_watching() {
  for (const auto& [serial, needs] : needs_) {
    if (const auto tree = needs.tree.lock()) tree->watchers().remove(*this);
  }
}

void TapeState::require_usable() const {
  if (has_failed_) fail("the recording met an error, so it has no gradient; record again");
  for (const auto& [key, node] : nodes_) {
    const Datum datum = node.datum.lock();
    if (has_gradient(datum) && !node.has_gradient && !node.is_internal)
      fail("{} became differentiable after the recording used it; record again", describe(datum));
  }
}

Ranks* TapeState::ranks() const {
  if (clusters_.size() > 1) fail("the recording uses two clusters, so it has no gradient; give each a tape of its own");
  return clusters_.empty() ? nullptr : clusters_.begin()->get();
}

void TapeState::claim_gradients(BackwardPass& pass, bool keeps_them) const {
  for (const auto& [key, node] : nodes_) pass.claim(node.datum.lock(), keeps_them);
}

void TapeState::check_path(Path path) const {
  for (const auto& step : std::views::reverse(steps_)) path.cross(*step, nodes_);
}

void TapeState::reverse(BackwardPass& pass, const std::function<void()>& seed) const {
  const Differentiation scope(pass.settings());
  const auto run = [&](std::span<const std::unique_ptr<Step>> steps) {
    for (const auto& step : std::views::reverse(steps)) {
      pass.rank_parts.make_outputs_whole(*step, nodes_);
      const bool is_on_path = pass.path.cross(*step, nodes_);
      pass.rank_parts.before_adjoint(*step, nodes_);
      const bool is_searched = pass.search != nullptr && is_on_path && !step->name.empty();
      if (is_searched) pass.search->before(*step, nodes_, pass);
      step->reverse(pass, is_on_path);
      pass.settle();
      pass.rank_parts.after_adjoint(*step);
      if (is_searched) pass.search->after(*step, nodes_, pass);
    }
  };
  run(steps().subspan(recorded_steps_));
  if (seed) seed();
  run(steps().first(recorded_steps_));
}

}  // namespace lacuna::detail
