// A lowered kernel: a series of tasks, each a function for a gang of lanes, that know nothing of layouts.
#pragma once

#include <vector>

#include "codegen/ir/ir.hpp"
#include "snode/scatter_tiles.hpp"

namespace lacuna::detail {

/// A word that the launch supplies to a task.
struct Input {
  enum class Kind {
    constant,  ///< `index` itself
    number,    ///< number `index` of the trace
    local,     ///< an earlier task's output

    // Of resource `index`.
    extent,      ///< along axis `part`
    data,        ///< of an array
    capacity,    ///< of an array
    background,  ///< of a field

    // Of tree `index`.
    tree,
    topology_changed,
    chunk_table,  ///< of pool `part`
    hash_table,   ///< of node `part`

    // Of the node that the task sweeps.
    containers,
    container_count,
    neighbors,      ///< `step` containers away
    mask_snapshot,  ///< each container's mask as the loop begins, starting on a 64-bit word

    segment_length,  ///< of a range task: the most cells of a row in one item

    // Of the task's scatter `index`. Each thread has its own.
    scatter,  ///< a ScatterRun
    scatter_memory,
  };

  Kind kind = Kind::constant;
  std::int64_t index = 0;
  int part = 0;
  Cell step{};

  bool operator==(const Input&) const = default;
};

/// A word that a task leaves for later ones. For a loop, it is a reduction over the groups of items.
struct Output {
  ir::Type type;
  Op combiner;
  int local;
};

struct Scatter {
  ScatterPlan plan;
  int resource;  ///< one of its fields
  int location;
};

/// What a task leaves for the launch to do after it: a `deactivate`, or one value of a `print`. It is an entry of a
/// log.
struct Request {
  static constexpr int log = -1;    ///< stands for that log among a task's
  static constexpr int print = -1;  ///< stands for a print among the Removals

  int removal;
  int resource;  ///< or message
  Cell payload;  ///< a cell, or the bytes of a value
};

struct Task {
  enum class Kind { serial, range, sweep };

  /// The function's arguments. One call runs the items from `begin` to `end`, which make up a *group*.
  enum Argument { input_words, begin, end, output_words, cursors, faults };
  static constexpr ir::Type argument_types[] = {ir::Type::address, ir::Type::i64,     ir::Type::i64,
                                                ir::Type::address, ir::Type::address, ir::Type::address};

  Kind kind = Kind::serial;
  int lanes = 1;
  ir::Function function{};
  std::vector<Input> inputs{};
  std::vector<Output> outputs{};
  std::vector<int> logs{};  ///< the resource behind each of the cursors
  std::vector<Scatter> scatters{};
  /// Whether a float sum or a list can show the order in which the groups ran.
  bool order_matters = false;

  /// A range task's begins and ends. Its items are segments of the box's rows.
  std::vector<Input> bounds{};

  /// A sweep's field. Its items are containers of the field's node, or equal pieces of them.
  int swept = -1;
  std::int64_t items_a_container = 1;
  std::int64_t cells_an_item = 1;

  /// A rough count of operations for each cell. It steers scheduling, and never affects a result.
  std::int64_t cost = 1;
};

struct Program {
  std::vector<Task> tasks;
  int locals = 0;
};

/// What lowered code can `call`. Each takes the launch's FaultSlot first.
enum class RuntimeFunction {
  activate_slot,    ///< (tree, node, slot) gives the slot's block, which is a shared one if memory ran out
  activate_hashed,  ///< (tree, node, four coordinates) likewise
  flush_tile,       ///< (scatter, slot)
  grow_entries,     ///< (cursor) gives whether there is now room for an entry
};

}  // namespace lacuna::detail
