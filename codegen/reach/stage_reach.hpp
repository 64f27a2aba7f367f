// Where a stage of a kernel (see autodiff/stages.hpp) touches memory, relative to the cell that it visits. That tells a
// cluster which accesses may fall on another rank's cells.
#pragma once

#include <map>
#include <optional>

#include "codegen/ir/builder.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::reach {

struct Access {
  int resource;
  Op op;
  Op combiner;
  bool is_passive;
  bool is_in_loop;
  /// In a sweep: the constant step from the visited cell's coordinates to those of the access, if there is one.
  std::optional<Cell> offset;
  /// Whether it stores a reduction of the loop, whose combiner is `combiner`.
  bool stores_result;

  auto operator<=>(const Access&) const = default;
};

/// A way of using an element. Iterations that share an element race unless they all use it in one way.
struct Use {
  Op op;
  Op combiner = Op::add;
  bool is_exclusive = false;  ///< see ir::Attributes

  auto operator<=>(const Use&) const = default;
};

/// What iterations may race on: the elements of a resource, or the activity of a node's cells.
struct Suspect {
  int resource;
  bool is_activity = false;

  auto operator<=>(const Suspect&) const = default;
};

struct StageReach {
  enum class Loop { none, range, sweep };

  Loop loop = Loop::none;
  int swept = -1;     ///< a resource
  int location = -1;  ///< of the loop
  std::set<Access> accesses;

  bool is_independent = false;   ///< whether the loop's races go unchecked
  std::set<Suspect> suspects{};  ///< those that the indices do not clear
  /// The resources that the loop uses in several ways. The indices say nothing of two ranks' range loops.
  std::set<int> used_variously{};
};

/// The form of a stage that everything in this folder takes. Its short loops are unrolled, so that their accesses are
/// at constant steps.
ir::Function analyzed_form(const ir::Function& stage, const Signature& signature);

StageReach find_reach(const ir::Function& stage, const Signature& signature);

/// Null if the stage is serial.
const ir::Instruction* parallel_loop_of(const ir::Function& stage);

/// The accesses to elements in the stage's loop.
std::map<const ir::Instruction*, Use> find_uses(const ir::Function& stage);

/// Builds the coordinates of the block that holds a cell of `node`.
ir::Values block_of(ir::Builder& builder, const NodeInfo& node, const Cell& block_cells, ir::Values cell);

/// The accesses of a stage that are at a constant step from the cell that its sweep visits, each with that step.
std::map<const ir::Instruction*, Cell> find_stencil(const ir::Function& stage, const Signature& signature);

}  // namespace lacuna::detail::reach
