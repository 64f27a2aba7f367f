#pragma once

#include <algorithm>

#include "codegen/ir/expression.hpp"
#include "codegen/ir/fault.hpp"
#include "codegen/ir/resources.hpp"
#include "codegen/passes/program.hpp"

namespace lacuna::detail::passes {

using ir::Expression;
using ir::Type;
using ir::Value;
using ir::Values;

/// One expression for each axis.
using Point = std::vector<Expression>;

/// What the lowering of a loop builds around.
struct LoopBody {
  std::function<void(const Values& coordinates)> iteration;
  /// On a GPU, every thread of a block runs this after each of its steps.
  std::function<void()> after_step;
};

/// Adds the item if it is new.
template <class T>
std::int64_t position_in(std::vector<T>& list, const T& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
  return std::ranges::find(list, item) - list.begin();
}

/// The vocabulary in which a task is lowered.
class TaskBuilder {
 public:
  TaskBuilder(Task& task, ir::Builder& builder, const ir::Resources& resources, const Target& target)
      : task(task), builder(builder), resources(resources), asserts_proofs(target.asserts_proofs) {}

  Expression operator()(Value value) { return {builder, value}; }
  Point point(std::span<const Value> values) {
    Point result;
    for (const Value value : values) result.emplace_back(builder, value);
    return result;
  }

  Expression constant(Type type, std::int64_t value) { return {builder, builder.constant(type, value)}; }
  Expression always() { return constant(Type::boolean, 1); }
  Expression argument(Task::Argument which) { return {builder, builder.arguments()[which]}; }
  Expression argument(GpuTask::Argument which) { return {builder, builder.arguments()[which]}; }
  Expression lane() {
    return task.lanes == 1 ? constant(Type::i32, 0) : (*this)(builder.pure(Op::lane, Type::i32, {}));
  }

  Expression input(const Input& wanted, Type type = Type::address) {
    if (wanted.kind == Input::Kind::constant) return constant(type, wanted.index);
    if (!task.gpu) return word(Task::input_words, position_in(task.inputs, wanted)).peek(type);
    if (wanted.kind == Input::Kind::local) return argument(GpuTask::locals).plus_bytes(8 * wanted.index).peek(type);
    return {builder, builder.pure(Op::parameter, type, {}, {.immediate = position_in(task.inputs, wanted)})};
  }

  /// Where serial code leaves its latest output.
  Expression output() {
    if (task.gpu) return argument(GpuTask::locals).plus_bytes(8 * task.outputs.back().local);
    return word(Task::output_words, std::ssize(task.outputs) - 1);
  }

  /// The addresses of a pool's chunks, as the task begins. On a GPU no pool grows before it ends.
  Expression chunk_table(int tree, int pool) {
    const Expression table = input({Input::Kind::chunk_table, tree, pool});
    return task.gpu ? table : table.peek(Type::address);
  }

  /// Whether the launch is known to have met a fault.
  Expression has_faulted() {
    if (task.gpu) return read(Type::boolean, argument(GpuTask::fault), always());
    const Expression raised = argument(Task::faults).plus_bytes(offsetof(ir::FaultSlot, raised));
    return read(Type::boolean, raised, always(), ir::Reach::shared);
  }

  /// The address of an EntryWriter::Cursor for the given resource.
  Expression cursor(int log) { return word(Task::cursors, position_in(task.logs, log)).peek(Type::address); }

  Expression word(Task::Argument words, std::int64_t index) { return argument(words).plus_bytes(8 * index); }

  Expression read(Type type, Value address, Value condition, ir::Reach reach = ir::Reach::active_lanes) {
    return {builder, builder.add({Op::read, {address, condition}, {.reach = reach}}, {&type, 1})[0]};
  }

  void write(Value address, Value condition, Value value, ir::Reach reach = ir::Reach::active_lanes) {
    builder.add({Op::write, {address, condition, value}, {.reach = reach}});
  }

  /// Lowers what a `store` or an `atomic` does to one component.
  void modify(const ir::Instruction& access, int component, Value address, Value condition, Value term) {
    if (!access.changes(component)) return;
    const Op combiner = access.attributes.combiner;
    if (access.op == Op::store || combiner == Op::select) return write(address, condition, term);
    const Type stored = ir::to_type(resources[access.attributes.resource].element.scalar);
    task.order_matters |= is_float(stored) ? combiner != Op::min && combiner != Op::max : combiner == Op::remainder;
    update(combiner, stored, address, condition, term);
  }

  void update(Op combiner, Type stored, Value address, Value condition, Value term,
              ir::Reach reach = ir::Reach::active_lanes) {
    builder.add({Op::update,
                 {address, condition, term},
                 {.immediate = static_cast<int>(stored), .combiner = combiner, .reach = reach}});
  }

  /// Lowers a `fetch`.
  Values fetch(const ir::Instruction& access, Value address, Value condition, const Values& terms) {
    task.order_matters |= !access.attributes.is_idempotent;
    const Type type = builder.type(terms[0]);
    return builder.add(
        {Op::fetch_update, ir::joined({address, condition, lane()}, terms), {.combiner = access.attributes.combiner}},
        {&type, 1});
  }

  void check(ir::FaultKind kind, Value condition, int resource, const Point& coordinates) {
    Values operands{condition};
    operands.insert(operands.end(), coordinates.begin(), coordinates.end());
    builder.add({Op::check, operands, {.immediate = static_cast<int>(kind), .resource = resource}});
  }

  /// Whoever leaves out a check or a mask, having proved it needless, states here what it would have tested. That
  /// builds nothing, unless the context asks for SelfChecks::assertions.
  void assume(const std::function<Value()>& holds, const Point& coordinates) {
    if (asserts_proofs) check(ir::FaultKind::wrong_proof, holds(), -1, coordinates);
  }

  Expression call(RuntimeFunction function, Type result, const Values& arguments) {
    const ir::Attributes which{.immediate = static_cast<int>(function)};
    const Values all = task.gpu ? arguments : ir::joined({argument(Task::faults)}, arguments);
    return {builder, builder.add({Op::call, all, which}, {&result, 1})[0]};
  }

  /// Adds a `group_by`, `each_lane` or `remember`.
  Values with_region(Op op, const Values& operands, const ir::Builder::Body& body, std::int64_t immediate = 0) {
    ir::Instruction instruction{op, operands, {.immediate = immediate}};
    const ir::Region& region = instruction.regions.emplace_back(
        builder.region(op, op == Op::remember ? std::vector<Type>{} : builder.types_of(operands), body));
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
    const Type type = ir::to_type(resources[field].element.scalar);
    return input({Input::Kind::background, field}).plus_bytes(component * size_of(type)).peek(type);
  }

  Task& task;
  ir::Builder& builder;
  const ir::Resources& resources;
  const bool asserts_proofs;
  /// On a GPU: the place of the iteration being built in the loop's order, as an i64.
  Expression iteration;
};

}  // namespace lacuna::detail::passes
