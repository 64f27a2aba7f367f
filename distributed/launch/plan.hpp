// What the ranks must exchange around one stage of a kernel. That follows from where the stage's accesses can fall:
//
//   a sweep's own cell            nothing
//   a constant step from it       the halo of the rank's blocks, which is known from the topology
//   any other cell                the blocks that an inspector finds (codegen/reach/inspector.hpp)
//
// Those blocks are fetched before the stage, and whatever it wrote to them goes back afterwards. A sum needs neither
// old values nor an inspector, so a scatter only sends. A sweep also merges what it writes to arrays and Scalars.
// A loop that may race, or whose writes cannot be merged, runs in a form that keeps track of them (tracked_stage.hpp).
#pragma once

#include "codegen/reach/inspector.hpp"
#include "codegen/reach/stage_reach.hpp"
#include "codegen/reach/write_log.hpp"
#include "distributed/blocks/write_back.hpp"
#include "runtime/trace/arguments.hpp"

namespace lacuna::detail::distributed {

struct TreePlan {
  Part* part;
  std::set<Cell> offsets{};  ///< of the accesses at a constant step from the visited cell
  bool is_inspected = false;
  std::vector<int> fetched_fields{};
  std::vector<FieldWrites> writes{};
  bool activates = false;  ///< cells of other ranks

  [[nodiscard]] bool writes_back() const { return activates || !writes.empty(); }
};

struct ArrayWrites {
  std::vector<int> resources;  ///< of one array: one, or some members of a struct
  Merge merge;
};

struct StagePlan {
  Cell cells_in_block{};            ///< of the swept node
  Part* swept = nullptr;            ///< null unless the stage sweeps a distributed tree
  std::map<int, TreePlan> trees{};  ///< by their position among the launch's
  std::map<int, reach::Inspected> inspected{};
  std::vector<ArrayWrites> arrays{};
  std::set<reach::Suspect> suspects{};  ///< on which two ranks may race
  reach::LoggedResources logged{};
  int location = -1;  ///< of the loop
};

/// Throws UsageError for a stage that has no meaning on several ranks.
[[nodiscard]] StagePlan plan_stage(const reach::StageReach& stage, const Arguments& arguments);

/// Adds all that decides which packets the stage sends, and which data it works on.
void add_to_fingerprint(Fingerprint& fingerprint, const StagePlan& plan, const Resources& resources);

}  // namespace lacuna::detail::distributed
