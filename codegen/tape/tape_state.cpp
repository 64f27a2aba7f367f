#include "codegen/tape/tape_state.hpp"

#include <fmt/ranges.h>

#include <ranges>

#include "codegen/tape/backward_pass.hpp"
#include "codegen/tape/forward_run.hpp"
#include "codegen/tape/host_step.hpp"
#include "codegen/tape/launch_step.hpp"
#include "codegen/tape/rule_step.hpp"
#include "core/fail.hpp"
#include "snode/changes.hpp"

namespace lacuna::detail {
namespace {

class UndoStep final : public Step {
 public:
  explicit UndoStep(Undo undo) : Step(""), undo_(std::move(undo)) {}

  void reverse(BackwardPass& pass, bool /*is_on_path*/) override { pass.undo(undo_); }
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
  forward_serial_ = settings.forward != nullptr ? settings.forward->serial() : 0;
  settings.tape = this;
  // On a GPU a launch's fault comes out later, and the user may catch it there.
  Gpu* const gpu = context_->gpu().get();
  if (gpu != nullptr) gpu->finish();
  const std::int64_t faults = gpu != nullptr ? gpu->faults_thrown() : 0;
  failing_the_tape([&] { Differentiation::run(std::move(settings), body); });
  if (gpu != nullptr) gpu->finish();
  has_failed_ |= gpu != nullptr && gpu->faults_thrown() != faults;
  recorded_steps_ = steps_.size();
}

/// The user may catch the error and go on, but a step that half happened has no adjoint.
void TapeState::failing_the_tape(const std::function<void()>& work) {
  try {
    work();
  } catch (...) {
    has_failed_ = true;
    undos_of_launch_ = nullptr;
    throw;
  }
}

void TapeState::add(std::unique_ptr<Step> step) {
  step->label = label_;
  const std::scoped_lock lock(mutex_);
  steps_.push_back(std::move(step));
}

void TapeState::record_launch(const CompiledKernel& kernel, const Trace& trace,
                              const Differentiation::Settings& settings) {
  Trace whole = trace.outline();
  autodiff::Bindings bindings(whole);
  const std::deque<CompiledKernel>& stages = launcher_of(trace).derived().stages(kernel, bindings);
  failing_the_tape([&] {
    for (int index = 0; index < std::ssize(whole.resources().list); ++index) meet({datum_of(whole.resources(), index)});
    for (const CompiledKernel& stage : stages)
      record_stage(stage, stages.size() == 1 ? kernel : stage, whole, settings);
  });
}

/// `forward` does the same as the stage, and may have been compiled already.
void TapeState::record_stage(const CompiledKernel& stage, const CompiledKernel& forward, const Trace& trace,
                             const Differentiation::Settings& settings) {
  for (const Touch& touch : touches_of(stage.footprint, trace.resources())) meet(touch);
  auto owned = std::make_unique<LaunchStep>(*this, stage, trace, settings);
  LaunchStep& step = *owned;
  add(std::move(owned));

  Trace own = trace.outline();
  autodiff::Bindings bindings(own, gradients_of(trace.resources()));
  const auto checks = options_.validate ? autodiff::RaceChecks::all : autodiff::RaceChecks::unless_independent;
  const CompiledKernel& guarded =
      launcher_of(trace).derived().guarded(forward, bindings, checks, step.needs_order() || settings.is_repeated);
  undos_of_launch_ = &step.undos;
  execute(guarded, std::move(own), settings.forward, {settings.is_constant, autodiff::Order::second});
  undos_of_launch_ = nullptr;
  if (step.has_adjoint()) {
    for (const auto& tree : trace.resources().trees) need({{}, tree});
  }
}

void TapeState::record_operation(const HostOperation& operation, bool is_constant) {
  failing_the_tape([&] {
    for (const Touch& touch : touches_of(operation)) meet(touch);
    if (operation.target.tree) prepare_change(*operation.target.tree, change_of(operation));
    add(make_host_step(operation, is_constant));
    // The adjoint of a copy adds to the gradients of the cells that are active in the source once it is done.
    if (operation.source.tree) need({{}, operation.source.tree});
  });
}

void TapeState::record_rule(Rule rule) {
  failing_the_tape([&] {
    for (const Touch& touch : touches_of(rule)) meet(touch);
    add(make_rule_step(*this, std::move(rule)));
  });
}

void TapeState::record_labeled(std::string name, const std::function<void()>& body) {
  labels_.push_back({std::move(name), label_});
  const int outer = std::exchange(label_, static_cast<int>(labels_.size()) - 1);
  try {
    body();
  } catch (...) {
    label_ = outer;
    throw;
  }
  label_ = outer;
}

void TapeState::record_block(std::unique_ptr<Step> step, const std::function<void()>& body) {
  ++open_blocks_;
  failing_the_tape(body);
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
  node->second.is_written |= touch.change != Change::none;
  if (datum.array && datum.array->is_borrowed()) refuse_overlap(touch);
  if (!datum.tree || needs_.contains(datum.tree->serial())) return;
  // Gradients are by the cells that were active as the recording began.
  const std::vector<FieldInfo>& fields = datum.tree->structure().fields;
  {
    const std::scoped_lock lock(mutex_);
    needs_[datum.tree->serial()] = {datum.tree, std::ranges::count(fields, Role::gradient, &FieldInfo::role) > 0};
  }
  datum.tree->watchers().add(*this);
}

void TapeState::refuse_overlap(const Touch& touch) const {
  const ArrayState& array = *touch.datum.array;
  for (const auto& other : borrowed_) {
    if (other.get() == &array || !other->overlaps(array)) continue;
    if (touch.change == Change::none && !nodes_.at(key_of({other})).is_written) continue;
    fail(
        "{} and {} borrow the same memory, so a gradient could not follow a value from one to the other; use one array "
        "for both",
        array.describe(), other->describe());
  }
}

void TapeState::need(const Datum& datum) {
  const std::scoped_lock lock(mutex_);
  Needs& needs = needs_.at(datum.tree->serial());
  needs.topology = true;
  if (datum.field >= 0) needs.fields.insert(datum.field);
}

/// Undoing an activation leaves the other fields as they were, unless it is one of many in a block that is run again.
void TapeState::before_change(TreeStorage& tree, const TreeChange& change) {
  const std::scoped_lock lock(mutex_);
  Needs& needs = needs_.at(tree.serial());
  const bool with_topology = needs.topology && change.change > Change::values;
  const bool takes_all = change.change == Change::anything || (with_topology && open_blocks_ > 0);
  const std::vector<int> fields = fields_where(tree, [&](int field) {
    return needs.fields.contains(field) && (takes_all || std::ranges::count(change.fields, field) > 0);
  });
  if (fields.empty() && !with_topology) return;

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
  for (const auto& [key, node] : nodes_) (void)node.datum.lock();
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
      step->reverse(pass, pass.path.cross(*step, nodes_));
      pass.settle();
    }
  };
  run(steps().subspan(recorded_steps_));
  if (seed) seed();
  run(steps().first(recorded_steps_));
}

}  // namespace lacuna::detail
