#pragma once

#include <algorithm>
#include <optional>

#include "codegen/ir/expression.hpp"
#include "codegen/ir/position_in.hpp"
#include "runtime/module/callbacks.hpp"
#include "runtime/module/module.hpp"
#include "runtime/trace/signature.hpp"
#include "runtime/values/fault.hpp"
#include "snode/structure/bits.hpp"

namespace lacuna::detail::passes {

using ir::Expression;
using ir::Value;
using ir::Values;

/// One expression for each axis.
using Point = std::vector<Expression>;

/// The code that a device's loops are built around.
struct LoopBody {
  std::function<void(const Values& coordinates)> iteration;
  /// On a GPU, every thread of a block runs this after each of the block's steps.
  std::function<void()> after_step;
  /// If the body has a version for the interior of a row (interior.hpp): gives how many cells from `first` on are in
  /// it.
  std::function<Expression(const Values& first)> measure_interior{};
  std::function<void(const Values& coordinates)> interior_iteration{};
  /// If set: how many cells before `first` a gang would have to start for its stores to be aligned, or 0 if that is not
  /// wanted.
  std::function<Expression(const Values& first)> skew{};
};

/// The vocabulary in which a task is lowered. The virtual functions are the parts that the CPU and a GPU do
/// differently.
class TaskBuilder {
 public:
  TaskBuilder(Task& task, ir::Builder& builder, const Signature& signature, const Target& target)
      : task(task), builder(builder), signature(signature), asserts_proofs(target.asserts_proofs) {}
  TaskBuilder(const TaskBuilder&) = delete;
  TaskBuilder& operator=(const TaskBuilder&) = delete;
  virtual ~TaskBuilder() = default;

  Expression operator()(Value value) { return {builder, value}; }
  Point point(std::span<const Value> values) {
    Point result;
    for (const Value value : values) result.emplace_back(builder, value);
    return result;
  }

  Expression constant(Type type, std::int64_t value) { return {builder, builder.constant(type, value)}; }
  Expression always() { return constant(Type::boolean, 1); }
  /// `which` is a Task::Argument on the CPU, and a GpuTask::Argument on a GPU.
  Expression argument(int which) { return {builder, builder.arguments()[which]}; }
  /// Of the gangs that run the code being built.
  [[nodiscard]] int lanes() const { return gang_.lanes > 0 ? gang_.lanes : task.lanes; }
  Expression lane() {
    return lanes() == 1 ? constant(Type::i32, 0) : (*this)(builder.pure(Op::lane, Type::i32, gang_.counter));
  }

  /// Calls `body` for each number below `count`, to build code for gangs of the given width. Gives how many gangs ran
  /// to their end, which is fewer if one leaves.
  Expression for_each_gang(int width, Expression count, const std::function<void(Expression)>& body) {
    const auto build = [&](const Values& state) {
      const Gang outer = std::exchange(gang_, {width, {state[0]}});
      body((*this)(state[0]));
      gang_ = outer;
      return Values{(*this)(state[0]) + 1};
    };
    const Value zero = constant(Type::i32, 0);
    ir::Instruction loop{Op::for_, {zero, count, zero}, {.immediate = width}};
    loop.regions.push_back(builder.region(Op::for_, std::array{Type::i32, Type::i32}, build));
    return (*this)(builder.add(std::move(loop), std::array{Type::i32})[0]);
  }

  /// For a condition that fails only at a fault or a rare edge. While `may_leave` is set, a gang in which it fails
  /// leaves its loop, and other code runs that gang afresh. Gives the condition, or true if it is now known to hold.
  Expression expect(Value condition) {
    if (may_leave) builder.add({Op::check, {condition}, {.passive = true}});
    return as_known(condition);
  }
  Expression as_known(Value condition) {
    return builder.is_checked(condition, {.passive = true}) ? always() : (*this)(condition);
  }

  Expression input(const Input& wanted, Type type = Type::address) {
    return wanted.kind == Input::Kind::constant ? constant(type, wanted.index) : read_input(wanted, type);
  }

  Expression read(Type type, Value address, Value condition, ir::Reach reach = ir::Reach::active_lanes) {
    return {builder, builder.add({Op::read, {address, condition}, {.reach = reach}}, {&type, 1})[0]};
  }

  /// Reads a number at each of the offsets from the address.
  Values read_at(Type type, Expression address, Value condition, std::vector<std::int64_t> offsets, ir::Reach reach) {
    const std::vector<Type> types(offsets.size(), type);
    return builder.add({Op::read, {address, condition}, {.reach = reach, .offsets = std::move(offsets)}}, types);
  }

  Expression read_member(Type type, Expression record, std::size_t offset, ir::Reach reach = ir::Reach::active_lanes) {
    return read(type, record.plus_bytes(static_cast<std::int64_t>(offset)), always(), reach);
  }

  void write(Value address, Value condition, Value value, ir::Reach reach = ir::Reach::active_lanes) {
    builder.add({Op::write, {address, condition, value}, {.reach = reach}});
  }

  /// Lowers what a `store` or an `atomic` does to one component.
  void modify(const ir::Instruction& access, int component, Value address, Value condition, Value term) {
    if (!access.changes(component)) return;
    const Op combiner = access.attributes.combiner;
    if (access.op == Op::store || combiner == Op::select) return write(address, condition, term);
    const Type stored = to_type(signature[access.attributes.resource].element.scalar);
    if (combiner == Op::add && is_drained(access.attributes.resource)) drain_at_random(address, condition, term);
    update(combiner, stored, address, condition, term);
  }

  void update(Op combiner, Type stored, Value address, Value condition, Value term,
              ir::Reach reach = ir::Reach::active_lanes) {
    builder.add({Op::update,
                 {address, condition, term},
                 {.immediate = static_cast<int>(stored), .combiner = combiner, .reach = reach}});
  }

  void accumulate(Value address, Value condition, const Values& terms, ir::Attributes attributes) {
    builder.add({Op::accumulate, ir::joined({address, condition, lane()}, terms), std::move(attributes)});
  }

  /// Lowers a `fetch`.
  Values fetch(const ir::Instruction& access, Value address, Value condition, const Values& terms) {
    const Type type = builder.type(terms[0]);
    return builder.add(
        {Op::fetch_update, ir::joined({address, condition, lane()}, terms), {.combiner = access.attributes.combiner}},
        {&type, 1});
  }

  void check(FaultKind kind, Value condition, int resource, const Point& coordinates) {
    Values operands{kind == FaultKind::wrong_proof ? condition : Value(expect(condition))};
    operands.insert(operands.end(), coordinates.begin(), coordinates.end());
    builder.add({Op::check, operands, {.immediate = static_cast<int>(kind), .resource = resource}});
  }

  /// Code that leaves out a check or a mask, having proved it needless, states here what the check would have tested.
  /// Nothing is built unless the context asks for SelfChecks::assertions.
  void assume(const std::function<Value()>& holds, const Point& coordinates) {
    if (asserts_proofs) check(FaultKind::wrong_proof, holds(), -1, coordinates);
  }

  /// Adds a `group_by`, `each_lane` or `cached`.
  Values with_region(Op op, const Values& operands, const ir::Builder::Body& body, std::int64_t immediate = 0) {
    ir::Instruction instruction{op, operands, {.immediate = immediate}};
    const ir::Region& region = instruction.regions.emplace_back(
        builder.region(op, op == Op::cached ? std::vector<Type>{} : builder.types_of(operands), body));
    const std::vector<Type> types = builder.types_of(region.yields);
    return builder.add(std::move(instruction), types);
  }

  /// Calls `body` for `first`, `first + stride` and so on, below `end`.
  void for_every(Expression first, Expression stride, Expression end, const std::function<void(Expression)>& body) {
    const auto test = [&](const Values& now) { return Values{now[0], (*this)(now[0]) < end}; };
    builder.while_({first}, test, [&](const Values& now) {
      body((*this)(now[0]));
      return Values{(*this)(now[0]) + stride};
    });
  }

  /// `condition ? then() : otherwise`.
  Expression only_if(Value condition, const std::function<Value()>& then, Value otherwise) {
    return {builder, builder.if_(condition, [&] { return Values{then()}; }, [&] { return Values{otherwise}; })[0]};
  }

  /// Component `component` of a field's background.
  Expression background(int field, int component) {
    const Type type = to_type(signature[field].element.scalar);
    return input({Input::Kind::background, field}).plus_bytes(component * size_of(type)).invariant_read(type);
  }

  /// Given an address that takes the start of a chunk for that of a field's planes, gives the one in its first plane.
  Expression in_first_plane(Expression address, int field) {
    return address.element(input({Input::Kind::plane, field}, Type::i64), 1);
  }
  /// The bytes from there to a component's plane.
  [[nodiscard]] std::int64_t step_to_plane(int field, int component) const {
    return signature.field(field).planes[component] - signature.field(field).planes[0];
  }

  // The launch.

  /// The address at which serial code leaves the task's latest output.
  virtual Expression output() = 0;
  /// Whether the launch is known to have met a fault.
  virtual Expression has_faulted() = 0;
  virtual Expression call(RuntimeFunction function, Type result, const Values& arguments) = 0;

  /// The lanes or threads that share a table of saved values: how many there are, and which of them this one is.
  struct Workers {
    Expression count;
    Expression own;
  };
  virtual Workers workers() = 0;

  // Long sums (runtime/module/long_sums.hpp).

  [[nodiscard]] virtual bool is_drained(int resource) const = 0;
  /// Counts an addition for each lane, and gives whether this is one of the few that drain their place.
  virtual Expression is_drain_due() = 0;
  /// Precedes an atomic addition to a `float`.
  virtual void drain_at_random(Value address, Value condition, Value term) = 0;

  // Logs.

  /// For one lane: claims the next entry of a log, and calls `fill` with the entry's address if there was room.
  virtual void add_entry(int log, int entry_bytes, const std::function<void(Expression)>& fill) = 0;
  /// The log that this kind of deactivation has to itself. With none, a deactivation is a Request.
  virtual std::optional<int> log_of_removals(int resource, Removal removal) = 0;

  // Trees.

  /// The addresses of a pool's chunks, as the task begins.
  virtual Expression chunk_table(int tree, int pool) = 0;
  /// The same, with any chunks that the pool has gained since.
  virtual Expression latest_chunk_table(int tree, int pool) = 0;

  struct HashView {
    Expression entries;
    Expression last;  ///< the last position, which is also the mask for positions
  };
  virtual HashView hash_table(int tree, int node) = 0;

  /// The slot of the lookup cache that remembers the walk to a cell.
  virtual Expression cache_slot(const Point& cell) = 0;
  /// Calls a runtime function that activates a cell of the node, and gives the number of the cell's block.
  virtual Expression activate(RuntimeFunction function, int tree, int node, const Values& arguments) = 0;
  /// Whether activation fills a block during the task, so that the block's slot publishes the contents.
  [[nodiscard]] virtual bool fills_new_blocks(const Structure& structure) const = 0;
  /// How to read a slot or a mask. `publishes` says that the word guards other memory, and `may_change` that the task
  /// can activate cells of the tree.
  [[nodiscard]] virtual ir::Reach topology_reach(bool publishes, bool may_change) const = 0;

  Task& task;
  ir::Builder& builder;
  const Signature& signature;
  const bool asserts_proofs;
  /// The code being built is an interior's, and the gang has changed nothing so far.
  bool may_leave = false;
  /// On a GPU: the place of the iteration being built in the loop's order, as an i64.
  Expression iteration;

 protected:
  /// For any input but a constant.
  virtual Expression read_input(const Input& wanted, Type type) = 0;

  Expression add_call(RuntimeFunction function, Type result, const Values& operands) {
    return {builder, builder.add({Op::call, operands, {.immediate = static_cast<int>(function)}}, {&result, 1})[0]};
  }

 private:
  struct Gang {
    int lanes = 0;
    Values counter;
  };
  Gang gang_;
};

}  // namespace lacuna::detail::passes
