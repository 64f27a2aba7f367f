#pragma once

#include "codegen/passes/accesses.hpp"
#include "codegen/passes/shared_tiles.hpp"
#include "codegen/passes/task_builder.hpp"

namespace lacuna::detail::passes {

/// Finds the scatters of a parallel loop, and lowers them to sums in private tiles (see snode/scatter_tiles.hpp
/// and shared_tiles.hpp).
///
/// A scatter is several additions in one region, to `base + constant` for one base, on fields of one node and type that
/// the loop does nothing else with.
class Scatters {
 public:
  Scatters(TaskBuilder& code, const ir::Instruction& loop, const LoopAccesses& accesses);

  [[nodiscard]] bool covers(const ir::Instruction& access) const { return group_of_.contains(&access); }

  /// On the CPU, the code for a whole scatter comes with its last addition.
  void lower(const MemoryAccess& access, const Point& coordinates, const Values& components, const Values& guards);
  /// On a GPU, this ends each step.
  void flush_shared_tiles();

 private:
  struct Group {
    std::vector<const MemoryAccess*> members;
    Cell low{};  ///< of the constants
    Cell high{};
    std::map<const MemoryAccess*, Values> terms{};
    std::optional<SharedTiles> tiles{};
    std::map<std::pair<int, Value>, Value> guards{};  ///< by axis, each with the coordinate that it is for
  };

  void find_groups(const ir::Region& region);
  [[nodiscard]] bool can_defer(const MemoryAccess& access) const;
  [[nodiscard]] bool try_to_add(Group& group, const MemoryAccess& access) const;
  [[nodiscard]] ScatterPlan plan(const Group& group) const;
  [[nodiscard]] Values terms(const Group& group, const ScatterPlan& plan) const;
  void give_shared_tiles();
  void add_on_gpu(Group& group, const MemoryAccess& access, const Point& coordinates, const Values& terms,
                  Expression fits);
  Expression check_guards(const Group& group, Point cell);
  void add_to_tree(const MemoryAccess& access, const Point& coordinates, const Values& terms);
  /// From the origin, given the cell of one of the group's additions.
  [[nodiscard]] Point base_of(const Group& group, const MemoryAccess& access, Point cell) const;
  void accumulate(const Group& group, const Point& base);
  Expression open_tile(int scatter, Expression slot, std::span<const Value> key);

  TaskBuilder& code_;
  const LoopAccesses& accesses_;
  std::vector<Group> groups_;
  std::map<const ir::Instruction*, std::size_t> group_of_;
};

}  // namespace lacuna::detail::passes
