#include "distributed/launch/launch.hpp"

#include "codegen/autodiff/stages.hpp"
#include "codegen/compiler.hpp"
#include "core/platform/floating_point.hpp"
#include "distributed/blocks/filled_builders.hpp"
#include "distributed/launch/common_values.hpp"
#include "distributed/launch/distributed_tree.hpp"
#include "distributed/launch/inspection.hpp"
#include "distributed/launch/race_search.hpp"
#include "distributed/launch/replay.hpp"
#include "distributed/launch/shared_arrays.hpp"
#include "runtime/execution/changes.hpp"

namespace lacuna::detail::distributed {
namespace {

struct DerivedStages : Derived {
  std::vector<InputsByTree> inputs;
  std::vector<ir::Function> analyzed;
  std::vector<reach::StageReach> reaches;
};

struct Stage {
  Stage(const CompiledKernel& code, StagePlan exchanges) : kernel(code), plan(std::move(exchanges)) {}

  const CompiledKernel& kernel;
  StagePlan plan;
  std::optional<Inspection> inspection;
  std::optional<TrackedStage> tracked;
  std::set<int> late_inputs;      ///< the common inputs that earlier stages write
  std::map<int, Blocks> fetched;  ///< by tree
};

/// The watchers have heard of the whole kernel's changes, and must not take each stage for a further one.
class MutedWatchers {
 public:
  explicit MutedWatchers(const Resources& resources) : trees_(resources.trees) {
    for (const std::shared_ptr<TreeStorage>& tree : trees_) tree->watchers().mute();
  }
  MutedWatchers(const MutedWatchers&) = delete;
  MutedWatchers& operator=(const MutedWatchers&) = delete;
  ~MutedWatchers() {
    for (const std::shared_ptr<TreeStorage>& tree : trees_) tree->watchers().unmute();
  }

 private:
  std::span<const std::shared_ptr<TreeStorage>> trees_;
};

class CollectiveLaunch {
 public:
  CollectiveLaunch(ClusterState& cluster, const Arguments& arguments, CpuExecutor& executor)
      : cluster_(cluster),
        ranks_(cluster.ranks),
        launcher_(arguments.context().service<Launcher>()),
        arguments_(arguments),
        executor_(executor),
        name_(arguments.describe()),
        common_(arguments_) {}

  void run(const CompiledKernel& kernel) {
    ranks_.attempt([&] { prepare(kernel); });
    if (!ranks_.begin_and_compare(name_, fingerprint_, common_.hash())) common_.refuse_difference(ranks_);
    const MutedWatchers muted(arguments_.resources());
    for (Stage& stage : stages_) {
      if (ranks_.size() > 1) fetch_for(stage);
      run_stage(stage);
    }
    if (fault_) ranks_.attempt([&] { std::rethrow_exception(fault_); });
    ranks_.check();
  }

 private:
  /// Tapes and derivatives must hear of the changes before any ghost is fetched or any copy is emptied.
  void prepare(const CompiledKernel& kernel) {
    const DerivedStages& derived = split(kernel);
    for (std::size_t n = 0; n < derived.kernels.size(); ++n)
      add_stage(derived.kernels[n], derived.analyzed[n], derived.reaches[n]);
    for (int resource = 0; resource < std::ssize(kernel.footprint); ++resource)
      note_written(resource, kernel.footprint[resource]);
    note_builders();
    prepare_changes(kernel.footprint, arguments_.resources());
    arguments_.resources().prepare_writes();
    if (ranks_.size() == 1) return;
    common_.add_numbers(*kernel.traced);
    std::vector<const Footprint*> earlier;
    for (std::size_t n = 0; n < stages_.size(); ++n) {
      stages_[n].late_inputs = common_.add_data(derived.inputs[n], earlier);
      if (!stages_[n].late_inputs.empty()) fingerprint_.add(-1);  // they may take a meeting of their own
      earlier.push_back(&stages_[n].kernel.footprint);
    }
  }

  const DerivedStages& split(const CompiledKernel& kernel) {
    for (const std::shared_ptr<TreeStorage>& tree : arguments_.resources().trees) {
      const Part* const part = part_of(*tree);
      if (part != nullptr && part->cluster().get() != &cluster_) fail("{} uses the trees of two clusters", name_);
    }
    LiveBindings bindings(arguments_);
    return launcher_.derivations().derive<DerivedStages>(kernel, bindings, {}, [&](DerivedStages& made) {
      for (ir::Function& stage : autodiff::split_at_loops(kernel.ir->function, bindings)) {
        made.analyzed.push_back(reach::analyzed_form(stage, bindings.signature()));
        made.reaches.push_back(reach::find_reach(made.analyzed.back(), bindings.signature()));
        made.inputs.push_back(reach::find_common_inputs(stage, bindings.signature()));
        made.kernels.emplace_back(make_source({std::move(stage)}, bindings.signature()));
      }
    });
  }

  void add_stage(const CompiledKernel& kernel, const ir::Function& analyzed, const reach::StageReach& reach) {
    Stage& stage = stages_.emplace_back(kernel, plan_stage(reach, arguments_));
    if (stage.plan.swept == nullptr && stage.plan.trees.empty()) return;
    add_to_fingerprint(fingerprint_, stage.plan, arguments_.resources());
    if (reach.location >= 0) fingerprint_.add(arguments_.locations()[reach.location].line());
    if (!stage.plan.suspects.empty() || !stage.plan.logged.empty())
      stage.tracked.emplace(kernel, analyzed, arguments_, stage.plan);
    if (stage.plan.inspected.empty()) return;
    fingerprint_.add(stage.inspection.emplace(kernel, analyzed, arguments_, stage.plan).must_repeat() ? 1 : 0);
  }

  /// This tells `step(u, v)` from `step(v, u)`, even if the kernel needs no packet.
  void note_written(int resource, const ResourceUse& use) {
    const Resource& data = arguments_.resources()[resource];
    const Part* const part = data.is_in_tree() ? part_of(arguments_.resources().tree(resource)) : nullptr;
    if (part != nullptr && use.writes) fingerprint_.add(std::array{part->number(), data.field});
  }

  void note_builders() const {
    for (const Resource& resource : arguments_.resources().list) {
      if (!resource.log) continue;
      std::vector<Part*> parts;
      for (const std::shared_ptr<TreeStorage>& tree : arguments_.resources().trees) {
        if (Part* const part = part_of(*tree)) parts.push_back(part);
      }
      FilledBuilders::of(*resource.log).note(resource.log, parts);
    }
  }

  void fetch_for(Stage& stage) {
    if (stage.plan.trees.empty() && stage.late_inputs.empty()) return;
    CommonValues late(arguments_);
    ranks_.attempt([&] {
      for (const int resource : stage.late_inputs) late.add_contents(resource);
    });
    for (const auto& [position, tree] : stage.plan.trees) {
      if (!tree.offsets.empty()) fetch_halo(stage, position);
    }
    if (!ranks_.compare(late.hash())) late.refuse_difference(ranks_);
    if (!stage.inspection) return;
    Inspection& inspection = *stage.inspection;
    for (bool is_unsure = true; is_unsure;) {
      bool has_news = false;
      ranks_.attempt([&] { has_news = !inspection.run(executor_); });
      for (const auto& entry : stage.plan.trees) {
        if (!entry.second.is_inspected) continue;
        has_news |= fetch_more(stage, entry.first, [&] { return inspection.foreign_blocks(entry.first); });
      }
      is_unsure = ranks_.any(has_news && inspection.must_repeat());
    }
  }

  /// Whole blocks travel unless the stencil is all that the stage wants of them.
  void fetch_halo(Stage& stage, int position) {
    const TreePlan& tree = stage.plan.trees.at(position);
    Halo halo;
    ranks_.attempt([&] {
      halo = stage.plan.swept->halo(steps_of(tree.offsets, stage.plan.cells_in_block));
      stage.fetched[position] = halo.blocks;
    });
    const std::span<const int> fields = tree.fetched_fields;
    const auto node_of = [&](int field) { return tree.part->level().tree().structure().fields[field].node; };
    const auto is_apart = [&](int field) { return node_of(field) != node_of(fields[0]); };
    if (tree.is_inspected || tree.writes_back() || fields.empty() || std::ranges::any_of(fields, is_apart))
      return tree.part->fetch(halo.blocks, fields);
    tree.part->fetch_layers(halo, fields, node_of(fields[0]), tree.offsets);
  }

  /// Returns whether any of the wanted blocks had not been fetched for this stage.
  bool fetch_more(Stage& stage, int tree, const std::function<Blocks()>& find_wanted) {
    Blocks missing;
    ranks_.attempt([&] {
      Blocks& fetched = stage.fetched[tree];
      std::ranges::set_difference(find_wanted(), fetched, std::back_inserter(missing));
      fetched.insert(fetched.end(), missing.begin(), missing.end());
      sort_blocks(fetched);
    });
    const TreePlan& plan = stage.plan.trees.at(tree);
    plan.part->fetch(missing, plan.fetched_fields);
    return !missing.empty();
  }

  void run_stage(Stage& stage) {
    std::deque<WriteBack> write_backs;
    for (const auto& entry : stage.plan.trees) {
      const TreePlan& tree = entry.second;
      const Blocks& fetched = stage.fetched[entry.first];
      if (!tree.writes_back()) {
        ranks_.attempt([&] { drop_old_ghosts(*tree.part, fetched); });
        continue;
      }
      WriteBack& write_back = write_backs.emplace_back(*tree.part, tree.writes, tree.activates);
      ranks_.attempt([&] {
        write_back.prepare(fetched);
        if (stage.tracked) log_writes_to(*stage.tracked, entry.first, fetched);
      });
    }
    SharedArrays arrays(stage.plan.arrays, arguments_.resources());
    ranks_.attempt([&] { arrays.prepare(); });
    if (!ranks_.has_failed()) ranks_.attempt([&] { run_despite_faults(stage); });
    for (WriteBack& write_back : write_backs) write_back.deliver(name_);
    arrays.merge(ranks_, name_);
    if (!stage.tracked) return;
    replay_writes(ranks_, *stage.tracked, stage.plan);
    const std::exception_ptr race = find_race(ranks_, *stage.tracked, stage.plan);
    if (!fault_) fault_ = race;
  }

  /// Dropping a ghost makes the tree's lists stale, so those that another kernel may want stay until they are many.
  static void drop_old_ghosts(Part& part, const Blocks& wanted) {
    if (part.ghosts().size() > 2 * wanted.size() + part.own_blocks().size() / 4 + 64) part.drop_ghosts(wanted);
  }

  /// As on one rank, a faulty access is skipped and the rest of the kernel runs.
  void run_despite_faults(const Stage& stage) {
    try {
      if (stage.tracked) return launcher_.run_here(stage.tracked->kernel(), stage.tracked->arguments(), executor_);
      launcher_.run_here(stage.kernel, arguments_, executor_);
    } catch (const KernelError&) {
      if (!fault_) fault_ = std::current_exception();
    }
  }

  ClusterState& cluster_;
  Communicator& ranks_;
  Launcher& launcher_;
  Arguments arguments_;
  CpuExecutor& executor_;
  std::string name_;
  std::deque<Stage> stages_;
  Fingerprint fingerprint_;
  CommonValues common_;
  std::exception_ptr fault_;
};

}  // namespace

void launch_together(ClusterState& cluster, const CompiledKernel& kernel, const Arguments& arguments,
                     CpuExecutor& executor) {
  const DefaultFloatingPoint mode;
  CollectiveLaunch(cluster, arguments, executor).run(kernel);
}

}  // namespace lacuna::detail::distributed
