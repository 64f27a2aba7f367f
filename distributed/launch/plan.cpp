#include "distributed/launch/plan.hpp"

#include "core/fail.hpp"
#include "core/partial_logs.hpp"
#include "distributed/launch/distributed_tree.hpp"

namespace lacuna::detail::distributed {
namespace {

using reach::Access;
using Loop = reach::StageReach::Loop;

bool is_read(const Access& access) { return access.op == Op::load || access.op == Op::is_active; }

/// A log cannot tell which components or members were stored together, so two ranks may not both change the element.
Merge merge_for_mixed(const std::vector<Access>& writes, bool is_member) {
  const auto stores_part = [&](const Access& each) {
    return each.combiner == Op::select || (each.op == Op::store && is_member);
  };
  return {std::ranges::any_of(writes, stores_part) ? Merge::Kind::update : Merge::Kind::replay};
}

/// How to merge the writes among these accesses to one resource. Empty if there are none.
std::optional<Merge> choose_merge(std::vector<Access> accesses, const reach::StageReach& stage, bool is_member) {
  const bool loads = std::ranges::count(accesses, Op::load, &Access::op) > 0;
  const bool loads_meanwhile =
      std::ranges::any_of(accesses, [](const Access& each) { return each.op == Op::load && each.is_in_loop; });
  std::erase_if(accesses, is_read);
  if (accesses.empty()) return std::nullopt;
  if (stage.loop == Loop::none) return Merge{Merge::Kind::repeat};

  const Access& first = accesses.front();
  const Op combiner = first.combiner;
  const auto is_alike = [&](const Access& each) { return each.op == first.op && each.combiner == combiner; };
  if (!std::ranges::all_of(accesses, is_alike)) return merge_for_mixed(accesses, is_member);
  // In any other loop, a store to an element that another rank has loaded is found as a race.
  const Merge::Kind store = loads_meanwhile && stage.is_independent ? Merge::Kind::update : Merge::Kind::store;
  if (first.op == Op::store && !first.stores_result) return Merge{.kind = store, .is_whole = true};
  // That is a store to one component.
  if (combiner == Op::select) return Merge{store};
  if (combiner == Op::add && !loads_meanwhile) return Merge{Merge::Kind::sum, combiner, !loads};
  if (combiner == Op::bit_xor && !loads_meanwhile) return Merge{Merge::Kind::toggle};
  const bool is_idempotent =
      combiner == Op::min || combiner == Op::max || combiner == Op::bit_and || combiner == Op::bit_or;
  return is_idempotent ? Merge{Merge::Kind::combine, combiner, first.stores_result} : Merge{Merge::Kind::replay};
}

/// Stores to several members of a struct travel together. They cannot tell a whole struct from its members one by one,
/// so two ranks may not both make them.
void add_member(std::vector<int>& members, Merge& merge, int member) {
  members.push_back(member);
  merge.kind = Merge::Kind::update;
}

class Planner {
 public:
  Planner(const reach::StageReach& stage, const Arguments& arguments)
      : stage_(stage), resources_(arguments.resources()), kernel_(arguments.describe(stage.location)) {}

  StagePlan run() && {
    plan_.location = stage_.location;
    if (stage_.loop == Loop::sweep) plan_.swept = part_of(resources_.tree(stage_.swept));
    if (plan_.swept != nullptr)
      plan_.cells_in_block = plan_.swept->level().cells_in_block(resources_[stage_.swept].node, kernel_);
    std::map<int, std::vector<Access>> by_resource;
    for (const Access& access : stage_.accesses) by_resource[access.resource].push_back(access);
    for (const auto& [resource, accesses] : by_resource) {
      Part* const part = part_with(resource);
      if (part != nullptr) plan_distributed(resource, *part, accesses);
      if (part == nullptr && plan_.swept != nullptr) plan_shared(resource, accesses);
    }
    for (const Access& access : stage_.accesses) {
      if (access.op == Op::deactivate && stage_.loop != Loop::none) require_no_foreign_writes(access.resource);
    }
    find_suspects();
    return std::move(plan_);
  }

 private:
  [[nodiscard]] Part* part_with(int resource) const {
    return resources_[resource].is_in_tree() ? part_of(resources_.tree(resource)) : nullptr;
  }

  [[nodiscard]] bool is_member(int resource) const {
    const Resource& data = resources_[resource];
    if (data.array) return data.array->layout().members.size() > 1;
    return data.field >= 0 && resources_.field(resource).members != 1;
  }

  void find_suspects() {
    for (const reach::Suspect& suspect : stage_.suspects) {
      // What the compiler can prove of a range loop depends on the rank's range, and says nothing of two ranks.
      if (plan_.swept == nullptr && !suspect.is_activity) continue;
      if (part_with(suspect.resource) != nullptr || (plan_.swept != nullptr && resources_[suspect.resource].array))
        plan_.suspects.insert(suspect);
    }
    if (plan_.swept != nullptr) return;
    for (const int resource : stage_.used_variously) {
      if (part_with(resource) != nullptr) plan_.suspects.insert({resource});
    }
  }

  void plan_distributed(int resource, Part& part, std::vector<Access> accesses) {
    const Resource& data = resources_[resource];
    const Cell cells = part.level().cells_in_block(data.node, kernel_);
    const bool is_aligned =
        plan_.swept != nullptr && part.is_aligned(data.node, *plan_.swept, resources_[stage_.swept].node);
    std::erase_if(accesses, [&](const Access& access) {
      // All ranks run the same serial code, so the owner deactivates the cell itself.
      return (is_aligned && access.offset == Cell{}) || (access.op == Op::deactivate && stage_.loop == Loop::none);
    });
    if (accesses.empty()) return;

    TreePlan& tree = plan_.trees.try_emplace(data.tree, TreePlan{&part}).first->second;
    const std::optional<Merge> merge = choose_merge(accesses, stage_, is_member(resource));
    const bool only_sends = merge && (merge->starts_empty || data.field < 0);
    // A ghost that is not fetched starts as the background, which is right only if it cannot be the interior.
    const bool has_interior = resources_.structure(resource).shared_blocks > 1;
    for (const Access& access : accesses) {
      require_possible_elsewhere(access);
      tree.activates |= !is_read(access) && !access.is_passive;
      if (is_aligned && access.offset) {
        tree.offsets.insert(*access.offset);
      } else if (is_read(access) || access.is_passive || !only_sends || has_interior) {
        tree.is_inspected = true;
        plan_.inspected[resource] = {cells, is_aligned};
      }
    }
    if (data.field < 0) return;
    if (!only_sends) tree.fetched_fields.push_back(data.field);
    if (!merge) return;
    add_field_writes(tree, resource, *merge);
    if (merge->kind == Merge::Kind::replay) plan_.logged[resource] = cells;
  }

  void add_field_writes(TreePlan& tree, int resource, const Merge& merge) const {
    const Structure& structure = resources_.structure(resource);
    const int field = resources_[resource].field;
    for (FieldWrites& known : tree.writes) {
      const bool is_same_struct = structure.whole_of(known.fields[0]) == structure.whole_of(field);
      if (is_same_struct && known.merge.is_whole && merge.is_whole) return add_member(known.fields, known.merge, field);
    }
    tree.writes.push_back({{field}, merge});
  }

  void require_possible_elsewhere(const Access& access) const {
    if (stage_.loop == Loop::none) return;
    if (access.op == Op::deactivate) {
      fail("{} deactivates cells of {} that may be another rank's; do so at the cell that a sweep visits", kernel_,
           resources_.describe(access.resource));
    }
    if (access.op == Op::fetch) {
      fail(
          "{} uses fetch_add or one of its family on {}, whose old value may be on another rank; use += or a sweep's "
          "own cell",
          kernel_, resources_.describe(access.resource));
    }
  }

  void require_no_foreign_writes(int deactivated) const {
    const auto tree = plan_.trees.find(resources_[deactivated].tree);
    if (tree == plan_.trees.end() || !tree->second.writes_back()) return;
    fail("{} both deactivates cells of a distributed tree and writes to other cells of it; use two loops", kernel_);
  }

  /// For data of which each rank has a whole copy, in a sweep that visits only the rank's own cells.
  void plan_shared(int resource, std::vector<Access> accesses) {
    // What was read before the loop, and is only kept for a later stage, stays the rank's own.
    std::erase_if(accesses,
                  [](const Access& each) { return !is_read(each) && !each.is_in_loop && !each.stores_result; });
    const std::optional<Merge> merge = choose_merge(accesses, stage_, is_member(resource));
    if (!merge) return;
    if (const std::shared_ptr<EntryLog>& log = resources_[resource].log) return PartialLogs::of(*log).add(log);
    const std::shared_ptr<ArrayState>& array = resources_[resource].array;
    if (resources_[resource].field >= 0 && resources_.field(resource).name == name_of_shadows)
      fail("{} sweeps a distributed tree, and {}", kernel_, no_derivative_of_extrema);
    if (!array) {
      fail("{} sweeps a distributed tree and writes {}, which is not distributed and would get only this rank's part",
           kernel_, resources_.describe(resource));
    }
    if (std::ranges::count(accesses, Op::fetch, &Access::op) > 0) {
      fail(
          "{} sweeps a distributed tree and uses fetch_add or one of its family on {}, which sees only this rank; to "
          "give each cell a place, use number_cells",
          kernel_, resources_.describe(resource));
    }
    if (array->size() > INT32_MAX)
      fail("{} sweeps a distributed tree and writes {}, which has over 2^31 elements", kernel_, array->describe());
    if (merge->kind == Merge::Kind::replay) plan_.logged[resource] = std::nullopt;
    for (ArrayWrites& known : plan_.arrays) {
      const bool is_same_array = resources_[known.resources[0]].array == array;
      if (is_same_array && known.merge.is_whole && merge->is_whole)
        return add_member(known.resources, known.merge, resource);
    }
    plan_.arrays.push_back({{resource}, *merge});
  }

  const reach::StageReach& stage_;
  const Resources& resources_;
  std::string kernel_;
  StagePlan plan_;
};

void add_merge(Fingerprint& fingerprint, const Merge& merge) {
  fingerprint.add(std::array{static_cast<int>(merge.kind), static_cast<int>(merge.combiner), merge.is_whole ? 1 : 0});
}

}  // namespace

StagePlan plan_stage(const reach::StageReach& stage, const Arguments& arguments) {
  return Planner(stage, arguments).run();
}

void add_to_fingerprint(Fingerprint& fingerprint, const StagePlan& plan, const Resources& resources) {
  if (plan.swept != nullptr) fingerprint.add(plan.swept->number());
  fingerprint.add(std::ssize(plan.suspects));
  for (const auto& [position, tree] : plan.trees) {
    fingerprint.add(std::array{tree.part->number(), tree.is_inspected ? 1 : 0, tree.activates ? 1 : 0});
    fingerprint.add(tree.fetched_fields);
    for (const Cell& offset : tree.offsets) fingerprint.add(offset);
    for (const FieldWrites& writes : tree.writes) add_merge(fingerprint.add(writes.fields), writes.merge);
  }
  for (const ArrayWrites& writes : plan.arrays) {
    for (const int resource : writes.resources) {
      const ElementType element = resources[resource].element;
      fingerprint.add(resources.extents(resource))
          .add(std::array{static_cast<int>(element.scalar), element.components});
    }
    add_merge(fingerprint, writes.merge);
  }
}

}  // namespace lacuna::detail::distributed
