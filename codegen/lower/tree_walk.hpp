#pragma once

#include "codegen/lower/task_builder.hpp"

namespace lacuna::detail::passes {

/// Whether the coordinate, counted from the origin, is inside the node.
Expression is_inside(const NodeInfo& node, int axis, Expression coordinate, TaskBuilder& code);

/// Builds the walk from a tree's root to a cell, for coordinates that are the same in every lane. All coordinates count
/// from their node's origin, and are inside it.
class TreeWalk {
 public:
  /// A container in memory: its chunk, and the index there of the parent's cell that holds it.
  struct Found {
    Expression chunk;
    Expression index;
    Expression live;  ///< false in a shared block: below an inactive pointer, or once memory has run out
  };

  /// A cell's index in its chunk, in two parts. Only `offset` can count up with the lanes.
  struct CellIndex {
    Expression first;
    Expression offset;
  };

  /// `may_change` says whether the task can activate cells of this tree anywhere.
  TreeWalk(TaskBuilder& code, int resource, bool activates, bool may_change)
      : code_(code),
        tree_(code.signature[resource].tree),
        structure_(code.signature.structure(resource)),
        activates_(activates),
        may_change_(may_change) {}

  /// What the given cell of the node holds.
  Found find_inside(int index, const Point& cell);
  /// The same, skipping the walk if any access of the task has lately walked to the same cell.
  Found find_cached(int node, const Point& cell);

  /// These three functions also accept coordinates that differ among the lanes.
  Point parent_cell(const NodeInfo& node, const Point& cell);
  CellIndex index_in(const NodeInfo& node, const Found& container, const Point& cell, const Point& parent);
  void set_active(const NodeInfo& node, const Found& container, const CellIndex& index);

  /// How to read a slot or a mask, given whether the word `publishes` other memory.
  [[nodiscard]] ir::Reach reach(bool publishes) const { return code_.topology_reach(publishes, may_change_); }

 private:
  Found follow_pointer(int node, const Found& cell);
  Found follow_hash(int node, const Point& cell);
  Expression probe(int node, const Point& cell);
  Found enter_block(int node, Expression block);
  [[nodiscard]] Expression is_shared(Expression block) const { return block.below(structure_.shared_blocks); }

  TaskBuilder& code_;
  int tree_;
  const Structure& structure_;
  bool activates_;
  bool may_change_;
};

}  // namespace lacuna::detail::passes
