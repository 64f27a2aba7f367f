// Chooses a sweep's tiling and unrolling, and which of its accesses are stencils.
#include <cstdlib>

#include "codegen/lower/strategy.hpp"

namespace lacuna::detail::passes {
namespace {

/// Beyond this offset, tables for all the containers that a stencil reaches would cost more than walking.
int farthest_offset(int extent) { return std::clamp(extent, 4, 1 << 20); }

class SweepChooser {
 public:
  SweepChooser(Strategy& strategy, const LoopAccesses& loop, const Target& target)
      : strategy_(strategy),
        loop_(loop),
        target_(target),
        swept_(loop.signature()[loop.loop().attributes.resource]),
        structure_(*loop.signature().trees[swept_.tree]),
        node_(structure_.nodes[swept_.node]),
        tiling_(node_, target.gpu ? strategy.threads : strategy.lanes, target.gpu) {}

  void run() {
    for (const MemoryAccess& access : loop_.all()) choose_stencil(access);
    SweepStrategy sweep{.tiling = tiling_, .reads_mask_snapshot = changes_own_mask()};
    sweep.prefetches = !target_.gpu && node_.pool != 0 && tiling_.pieces_a_container() == 1;
    choose_unrolling(sweep);
    if (!target_.gpu) strategy_.lanes = tiling_.lanes;
    strategy_.sweep = std::move(sweep);
  }

 private:
  void choose_stencil(const MemoryAccess& access) {
    AccessStrategy& choice = strategy_.accesses.at(access.instruction);
    if (choice.method != AccessMethod::walk && choice.method != AccessMethod::row_walk) return;
    if (const std::string_view reason = why_no_stencil(access); !reason.empty()) {
      if (choice.reason.empty()) choice.reason = reason;
      return;
    }
    choice.method = AccessMethod::stencil;
    choice.writes_whole_rows = access.writes() && !is_ragged() && is_written_only_at_own_cells(access.resource());
  }

  /// Empty if the access can go through the tables of neighbours.
  [[nodiscard]] std::string_view why_no_stencil(const MemoryAccess& access) const {
    const std::optional<Cell> offset = loop_.stencil_offset(access);
    if (!offset) return "not a constant step from the visited cell of the swept node";
    const auto is_near = [](std::int64_t step, int extent) { return std::abs(step) <= farthest_offset(extent); };
    if (!std::ranges::equal(*offset, node_.extents, is_near)) return "too far from the visited cell";
    if (access.op() == Op::is_active) return why_activity_is_unknown();
    if (access.op() != Op::load && access.op() != Op::store) return "other iterations may change the same cell";
    if (*offset == Cell{}) return {};
    // Such a write may activate a container that the tables do not list.
    if (!is_written_only_at_own_cells(access.resource())) return "the loop writes this field at other cells";
    return {};
  }

  /// Empty if the tables and the swept node's masks say which neighbours are active.
  [[nodiscard]] std::string_view why_activity_is_unknown() const {
    if (loop_.may_activate_tree(swept_.tree)) return "the loop may activate cells";
    if (is_ragged()) return "the tiles do not divide a row";
    const int decider = structure_.decider_of(swept_.node);
    if (decider == swept_.node || structure_.nodes[decider].kind != NodeKind::bitmasked) return {};
    return "a mask higher in the tree decides which cells are active";
  }

  /// In a rolled loop, a wide stencil spends longer choosing among containers than computing, and loads each row many
  /// times. On a GPU any loop gains from unrolling, since the loads of all its tiles are then in flight together.
  void choose_unrolling(SweepStrategy& sweep) {
    std::vector<const MemoryAccess*> loads;
    for (const MemoryAccess& access : loop_.all()) {
      if (is_stencil(access) && access.op() == Op::load && loop_.is_read_only(access.resource()))
        loads.push_back(&access);
    }
    constexpr int fewest_loads_on_cpu = 12;
    if (!target_.gpu && std::ssize(loads) < fewest_loads_on_cpu) return;
    int axis = structure_.axes - 1;
    while (axis > 0 && tiling_.tiles[axis] == 1) --axis;
    if (const std::string_view reason = why_not_unrolled(axis); !reason.empty()) {
      strategy_.reasons.push_back(reason);
      return;
    }
    sweep.unrolled_axis = axis;
    sweep.hoisted_loads = std::move(loads);
  }

  [[nodiscard]] std::string_view why_not_unrolled(int axis) const {
    constexpr int most_tiles = 8;
    constexpr int most_cost = 256;
    if (!std::ranges::all_of(loop_.all(), [&](const MemoryAccess& access) { return is_stencil(access); }))
      return "not unrolled, since some access is not a stencil";
    if (strategy_.cost > most_cost) return "not unrolled, since the body is long";
    if (is_ragged()) return "not unrolled, since the tiles do not divide a row";
    if (tiling_.tiles[axis] > most_tiles) return "not unrolled, since a container has too many tiles";
    return {};
  }

  [[nodiscard]] bool changes_own_mask() const {
    return node_.kind == NodeKind::bitmasked && std::ranges::any_of(loop_.all(), [&](const MemoryAccess& access) {
             const ResourceType& resource = loop_.signature()[access.resource()];
             return resource.tree == swept_.tree && loop_.may_activate(access) &&
                    structure_.contains(swept_.node, resource.node);
           });
  }

  [[nodiscard]] bool is_written_only_at_own_cells(int field) const {
    return loop_.every(field,
                       [&](const MemoryAccess& access) { return !access.writes() || loop_.is_to_own_cell(access); });
  }

  [[nodiscard]] bool is_stencil(const MemoryAccess& access) const {
    return strategy_.of(access).method == AccessMethod::stencil;
  }
  [[nodiscard]] bool is_ragged() const { return tiling_.ragged_axis >= 0; }

  Strategy& strategy_;
  const LoopAccesses& loop_;
  const Target& target_;
  const ResourceType& swept_;
  const Structure& structure_;
  const NodeInfo& node_;
  Tiling tiling_;
};

}  // namespace

void choose_sweep(Strategy& strategy, const LoopAccesses& loop, const Target& target) {
  SweepChooser(strategy, loop, target).run();
}

}  // namespace lacuna::detail::passes
