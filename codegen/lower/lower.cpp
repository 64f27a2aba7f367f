#include "codegen/lower/lower.hpp"

#include <ranges>
#include <set>

#include "codegen/lower/lower_task.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;
using Segment = std::span<const Instruction>;

bool deactivates(const Instruction& instruction) {
  return any_instruction(instruction, [](const auto& each) { return each.op == Op::deactivate; });
}

/// Each parallel loop is a task. So is the serial code between them, up to each deactivation.
std::vector<Segment> segments_of(const Region& body) {
  std::vector<Segment> segments;
  for (auto begin = body.body.begin(); begin != body.body.end();) {
    const auto ends_task = [](const Instruction& each) { return is_parallel_loop(each.op) || deactivates(each); };
    auto end = std::find_if(begin, body.body.end(), ends_task);
    if (end != body.body.end() && (end == begin || !is_parallel_loop(end->op))) ++end;
    segments.emplace_back(begin, end);
    begin = end;
  }
  return segments;
}

std::set<Value> uses_in(Segment segment) {
  std::set<Value> used;
  for (const Instruction& instruction : segment)
    std::ranges::copy(free_values(instruction), std::inserter(used, used.end()));
  return used;
}

std::int64_t count_saved_columns(Segment segment) {
  std::int64_t columns = 0;
  for (const Instruction& outer : segment) {
    walk(outer, [&](const Instruction& instruction) {
      if (instruction.op == Op::save) columns = std::max(columns, instruction.attributes.immediate + 1);
    });
  }
  return columns;
}

/// A task with no code yet, which tells the launch what the strategy is.
LoweredTask start_task(Segment segment, const Strategy& strategy, const Signature& signature, const Target& target) {
  LoweredTask task{{.kind = strategy.kind,
                    .lanes = strategy.lanes,
                    .most_lanes = std::max(strategy.lanes, strategy.interior ? strategy.interior->lanes : 1),
                    .sum_lanes = std::min(strategy.lanes, strategy.sum_lanes),
                    .tiles = target.gpu ? std::vector<TilePlan>{} : strategy.tiles,
                    .order_matters = strategy.order_matters,
                    .in_order = segment[0].attributes.in_order,
                    .saved_columns = count_saved_columns(segment),
                    .cost = strategy.cost}};
  task.merged_arrays = strategy.merged_arrays;
  task.strategy = summarize(strategy);
  if (strategy.sweep) {
    task.swept = segment[0].attributes.resource;
    task.items_a_container = strategy.sweep->tiling.pieces_a_container();
    task.cells_an_item = divide_up(signature.node(task.swept).container_cells, task.items_a_container);
  }
  return task;
}

LoweredTask lower_segment(const Function& kernel, const Signature& signature, const Sources& sources, Segment segment,
                          const Target& target) {
  if (!is_parallel_loop(segment[0].op)) {
    const Strategy strategy = choose_serial_strategy(segment, signature);
    const TaskSpec spec{segment, nullptr, strategy, signature, target};
    return lower_task(kernel, sources, spec, start_task(segment, strategy, signature, target));
  }
  const LoopAccesses loop(kernel, segment[0], signature);
  const Strategy strategy = choose_strategy(loop, target);
  const TaskSpec spec{segment[0].regions[0].body, &loop, strategy, signature, target};
  return lower_task(kernel, sources, spec, start_task(segment, strategy, signature, target));
}

}  // namespace

Program lower(const Function& kernel, const Signature& signature, const Target& target) {
  const std::vector<Segment> segments = segments_of(kernel.body);
  Program program;
  Sources sources;
  std::set<Value> used_later;
  for (const Segment segment : std::views::reverse(segments)) {
    for (const Instruction& instruction : segment) {
      for (const Value result : instruction.results) {
        if (const auto input = as_input(instruction)) {
          sources[result] = *input;
        } else if (used_later.contains(result) || is_parallel_loop(instruction.op)) {
          sources[result] = {Input::Kind::local, program.locals++};
        }
      }
    }
    used_later.merge(uses_in(segment));
  }

  for (const Segment segment : segments) {
    LoweredTask task = lower_segment(kernel, signature, sources, segment, target);
    if (!task.function.body.body.empty() || !task.outputs.empty()) program.tasks.push_back(std::move(task));
  }
  return program;
}

}  // namespace lacuna::detail::passes
