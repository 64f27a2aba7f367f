// A lowered kernel: a series of tasks, each a function for a gang of lanes, that know nothing of layouts.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "codegen/ir/ir.hpp"
#include "snode/scatter_tiles.hpp"

namespace lacuna::detail {

/// What a kernel is lowered for.
struct Target {
  int lanes = 1;  ///< the most in a gang, a power of two
  bool gpu = false;
  bool deterministic = false;   ///< on a GPU, a loop whose order matters is then code for one thread
  bool asserts_proofs = false;  ///< see TaskBuilder::assume
};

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
    step,        ///< of an array, along axis `part`
    background,  ///< of a field

    // Of tree `index`.
    tree,
    topology_changed,
    chunk_table,  ///< of pool `part`
    hash_table,   ///< of node `part`; on a GPU, its entries
    hash_last,    ///< on a GPU, the last position among those
    allocator,    ///< on a GPU, of node `part`

    // Of the node that the task sweeps.
    containers,
    container_count,
    neighbors,      ///< `step` containers away
    mask_snapshot,  ///< each container's mask as the loop begins, starting on a 64-bit word

    segment_length,  ///< of a range task: the most cells of a row in one item

    saved_table,  ///< for `save` and `restore`; on the CPU each thread has its own

    // Of the task's scatter `index`. Each thread has its own.
    scatter,  ///< a ScatterRun
    scatter_memory,
    // On a GPU, of the task's log `index`.
    log_entries,
    log_order,  ///< for each entry, the iteration that wrote it
    log_capacity,
    log_count,  ///< its address; the count goes on past the capacity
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

/// What a task does beside computing, as far as a GPU's launch must prepare for it or finish it.
struct GpuEffects {
  /// How often one iteration can do something to a resource.
  struct Use {
    static constexpr std::int64_t unbounded = std::int64_t{1} << 32;

    int resource;
    std::int64_t times;
  };

  /// Deactivations of one kind, which get a log of their own and are done in parallel.
  struct Removals {
    int resource;
    Removal removal;

    /// Stands for the log of the removals at this position, among a task's logs.
    static int log(std::int64_t position) { return Request::log - 1 - static_cast<int>(position); }
    bool operator==(const Removals&) const = default;
  };

  std::vector<int> changed_trees;
  std::vector<Use> activations;    ///< those that can take a block or make a block list stale
  std::vector<Use> entries;        ///< by log
  std::vector<Removals> removals;  ///< empty if their order matters; they are then Requests
  /// Whether running it again, once there is more room, gives what one run with enough room would have.
  bool is_repeatable = true;
  /// Otherwise these must first be put back: the values of some resources, and the topology of some trees.
  std::set<int> to_undo;
  std::set<int> activated_trees;
  bool has_while_loop = false;
};

/// A task as a GPU runs it. Each thread is a gang of one lane, and each block takes *steps* of a few items: those from
/// its own number on, as many apart as there are blocks.
struct GpuTask {
  /// The function's arguments. The inputs are `parameter`s. `fault` is the address of a boolean of the thread's own:
  /// whether it has met a fault, or the launch had one before the thread began.
  enum Argument { block, blocks, thread, shared_memory, locals, fault };
  static constexpr ir::Type argument_types[] = {ir::Type::i64,     ir::Type::i64,     ir::Type::i32,
                                                ir::Type::address, ir::Type::address, ir::Type::address};
  /// More would only lengthen the last stage of a reduction.
  static constexpr int most_threads = 256;

  GpuEffects effects;
  bool is_alone = false;     ///< one thread runs it all
  int threads = 1;           ///< in a block
  bool is_unrolled = false;  ///< a light sweep, with several cells for each thread in one piece of code
  std::int64_t items_a_step = 1;
  std::int64_t shared_bytes = 0;

  /// Whether the log's entries land out of order, and need theirs.
  [[nodiscard]] bool must_sort(int log) const { return !is_alone && log >= Request::log; }
};

struct Task {
  enum class Kind { serial, range, sweep };

  /// The function's arguments. One call runs the items from `begin` to `end`, which make up a *group*.
  enum Argument { input_words, begin, end, output_words, cursors, faults };
  static constexpr ir::Type argument_types[] = {ir::Type::address, ir::Type::i64,     ir::Type::i64,
                                                ir::Type::address, ir::Type::address, ir::Type::address};

  static constexpr std::int64_t most_iterations = std::int64_t{1} << 61;

  Kind kind = Kind::serial;
  int lanes = 1;
  ir::Function function{};
  std::vector<Input> inputs{};
  std::vector<Output> outputs{};
  std::vector<int> logs{};  ///< the resource behind each of the cursors
  std::vector<Scatter> scatters{};
  /// Whether a float sum or a list can show the order in which the groups ran.
  bool order_matters = false;
  bool in_order = false;  ///< whatever the context's options

  /// Of the table for `save` and `restore`. In each row, a column has this many bytes for each lane or GPU thread.
  std::int64_t saved_columns = 0;
  static constexpr std::int64_t saved_bytes = 16;

  /// A range task's begins and ends. Its items are segments of the box's rows or, on a GPU, single iterations.
  std::vector<Input> bounds{};

  /// A sweep's field. Its items are containers of the field's node, or equal pieces of them.
  int swept = -1;
  std::int64_t items_a_container = 1;
  std::int64_t cells_an_item = 1;

  /// A rough count of operations for each cell. It steers scheduling, and never affects a result.
  std::int64_t cost = 1;
  std::optional<GpuTask> gpu{};
};

struct Program {
  std::vector<Task> tasks;
  int locals = 0;
};

/// What lowered code can `call`. On the CPU each takes the launch's FaultSlot first, and on a GPU an allocator
/// stands for a tree and a node.
enum class RuntimeFunction {
  activate_slot,    ///< (tree, node, slot) gives the slot's block, which is a shared one if memory ran out
  activate_hashed,  ///< (tree, node, four coordinates) likewise
  flush_tile,       ///< (scatter, slot)
  grow_entries,     ///< (cursor) gives whether there is now room for an entry
  claim_entry,      ///< on a GPU: (a log's count) adds one, and gives the old count
};

}  // namespace lacuna::detail
