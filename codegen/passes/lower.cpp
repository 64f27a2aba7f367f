#include "codegen/passes/lower.hpp"

#include <ranges>
#include <set>

#include "codegen/ir/interpreter.hpp"
#include "codegen/ir/rewriter.hpp"
#include "codegen/passes/assumptions.hpp"
#include "codegen/passes/dead_code.hpp"
#include "codegen/passes/gpu_effects.hpp"
#include "codegen/passes/lower_array.hpp"
#include "codegen/passes/lower_field.hpp"
#include "codegen/passes/lower_log.hpp"
#include "codegen/passes/lower_range.hpp"
#include "codegen/passes/lower_saved.hpp"
#include "codegen/passes/lower_scatter.hpp"
#include "codegen/passes/lower_sweep.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;
using Segment = std::span<const Instruction>;

/// The input that an instruction stands for, if the launch can supply its value to any task.
std::optional<Input> as_input(const Instruction& instruction) {
  const Attributes& attributes = instruction.attributes;
  switch (instruction.op) {
    case Op::constant: return Input{Input::Kind::constant, attributes.immediate};
    case Op::parameter: return Input{Input::Kind::number, attributes.immediate};
    case Op::extent: return Input{Input::Kind::extent, attributes.resource, static_cast<int>(attributes.immediate)};
    default: return std::nullopt;
  }
}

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

/// A rehearsal usually spares a loop its stamps. Counting them would share out loops that are too short for that.
bool is_stamping(const Region& region) {
  return !region.body.empty() && region.body.back().op == Op::check &&
         region.body.back().attributes.immediate == static_cast<int>(FaultKind::race);
}

std::int64_t cost_of(const Region& region) {
  constexpr std::int64_t assumed_trips = 32;
  constexpr std::int64_t slow_operation = 8;
  std::int64_t cost = 1;
  for (const Instruction& instruction : region.body) {
    cost += is_transcendental(instruction.op) || info(instruction.op).effect == Effect::writes ? slow_operation : 1;
    for (const Region& inner : instruction.regions) {
      if (instruction.op == Op::if_ && is_stamping(inner)) continue;
      cost += cost_of(inner) * (is_loop(instruction.op) ? assumed_trips : 1);
    }
  }
  return std::min<std::int64_t>(cost, 1 << 20);
}

/// How each value of the kernel's top level reaches the tasks after its own.
using Sources = std::map<Value, Input>;

class TaskLowering : public Rewriter {
 public:
  /// `task` has the lanes, and is a GPU's or not.
  TaskLowering(const Function& kernel, const Resources& resources, const Sources& sources, const Target& target,
               Task task)
      : Rewriter(kernel, task.gpu ? GpuTask::argument_types : Task::argument_types),
        sources_(sources),
        task_(std::move(task)),
        code_(task_, builder_, resources, target) {}

  Task lower_serial(Segment segment) {
    if (task_.gpu) task_.gpu->effects = find_gpu_effects(segment, nullptr, code_.resources);
    for (const Instruction& instruction : segment) {
      visit(instruction);
      for (const Value result : instruction.results) {
        const auto source = sources_.find(result);
        if (source == sources_.end() || source->second.kind != Input::Kind::local) continue;
        add_output(result, Op::add);
        code_.write(code_.output(), code_.always(), mapped(result));
      }
    }
    return finish();
  }

  Task lower_loop(const Instruction& loop) {
    builder_.set_location(loop.location);
    accesses_.emplace(source_, loop, code_.resources);
    task_.kind = loop.op == Op::for_each ? Task::Kind::sweep : Task::Kind::range;
    task_.cost = cost_of(loop.regions[0]);
    for (const Value bound : loop.operands) task_.bounds.push_back(sources_.at(bound));
    for (std::size_t index = 0; index < loop.results.size(); ++index) {
      add_output(loop.results[index], loop.attributes.reductions[index]);
    }
    if (task_.gpu) task_.gpu->effects = find_gpu_effects(loop.regions[0].body, &*accesses_, code_.resources);
    scatters_.emplace(code_, loop, *accesses_);
    const auto iteration = [&](const Values& coordinates) {
      assume_in_loop(code_, loop, code_.point(coordinates));
      inline_region(loop.regions[0], coordinates);
    };
    const LoopBody body{iteration, [&] { scatters_->flush_shared_tiles(); }};
    if (loop.op == Op::for_each) {
      sweep_.emplace(code_, loop, *accesses_).build(body);
    } else {
      task_.gpu ? lower_gpu_range(code_, body) : lower_range(code_, body);
    }
    return finish();
  }

 private:
  void add_output(Value value, Op combiner) {
    task_.outputs.push_back({source_.type(value), combiner, static_cast<int>(sources_.at(value).index)});
  }

  Task finish() {
    task_.function = builder_.finish();
    remove_dead_code(task_.function);
    return std::move(task_);
  }

  Value import(Value value) override { return code_.input(sources_.at(value), source_.type(value)); }

  Values rewrite(const Instruction& instruction) override {
    if (const auto input = as_input(instruction)) return {code_.input(*input, source_.type(instruction.result()))};
    if (instruction.op == Op::while_) return lower_while(instruction);
    if (instruction.op == Op::save || instruction.op == Op::restore) {
      const Type type = source_.type(instruction.op == Op::save ? instruction.operands[1] : instruction.result());
      return lower_saved(code_, instruction, mapped(instruction.operands), type);
    }
    if (instruction.op == Op::print) {
      request_print(code_, instruction.attributes.resource, mapped(instruction.operands));
      return {};
    }
    return is_access(instruction.op) ? lower_access(instruction) : copy(instruction);
  }

  Values lower_access(const Instruction& access) {
    const int resource = access.attributes.resource;
    const std::span<const Value> operands = access.operands;
    const Point coordinates = code_.point(mapped(operands.first(code_.resources[resource].axes)));
    const Values guards = mapped(operands.last(access.attributes.is_guarded ? coordinates.size() : 0));
    const Values components = mapped(operands.first(operands.size() - guards.size()).subspan(coordinates.size()));
    if (access.op == Op::append) {
      lower_append(code_, resource, coordinates, components);
      return {};
    }
    if (!code_.resources[resource].is_in_tree()) return lower_array_access(code_, access, coordinates, components);
    if (scatters_ && scatters_->covers(access)) {
      scatters_->lower(accesses_->of(access), coordinates, components, guards);
      return {};
    }
    // The tables of neighbours end where the layout does, so a sweep needs no guards.
    if (sweep_ && access.op != Op::deactivate && sweep_->covers(accesses_->of(access))) {
      Values results = sweep_->lower(accesses_->of(access), components);
      assume_same_as_walk(code_, access, coordinates, access.op == Op::store ? components : results, guards);
      return results;
    }
    const bool along_row = access.op == Op::load && accesses_ && accesses_->is_along_row(accesses_->of(access));
    return lower_field_access(code_, access, coordinates, components,
                              {may_activate(code_.resources[resource].tree), along_row, all_hold(code_, guards)});
  }

  [[nodiscard]] bool may_activate(int tree) const { return !accesses_ || accesses_->may_activate_tree(tree); }

  Values lower_while(const Instruction& loop) {
    if (!can_fault(loop)) return copy(loop);
    const auto test = [&](const Values& arguments) {
      Values yields = inline_region(loop.regions[0], arguments);
      yields.back() = code_(yields.back()) & !code_.has_faulted();
      return yields;
    };
    const auto body = [&](const Values& arguments) { return inline_region(loop.regions[1], arguments); };
    return builder_.while_(mapped(loop.operands), test, body);
  }

  const Sources& sources_;
  Task task_;
  TaskBuilder code_;
  std::optional<LoopAccesses> accesses_;
  std::optional<Sweep> sweep_;
  std::optional<Scatters> scatters_;
};

/// A loop of long formulas on arrays waits for one result after another. With twice the lanes, two are under way.
bool gains_from_more_lanes(const Instruction& loop, const Resources& resources) {
  bool has_formulas = false;
  bool is_plain = loop.op == Op::parallel_for && loop.operands.size() == 2;
  walk(loop.regions[0], [&](const Instruction& each) {
    has_formulas |= is_transcendental(each.op);
    is_plain &= !is_loop(each.op) && (!is_access(each.op) || resources[each.attributes.resource].array != nullptr);
  });
  return has_formulas && is_plain;
}

Task lower_segment(const Function& kernel, const Resources& resources, const Sources& sources, Segment segment,
                   const Target& target) {
  const auto lowering = [&](bool alone) {
    const bool is_wide = !alone && target.lanes > 1 && gains_from_more_lanes(segment[0], resources);
    Task task{.lanes = alone ? 1 : target.lanes * (is_wide ? 2 : 1),
              .in_order = segment[0].attributes.in_order,
              .saved_columns = count_saved_columns(segment)};
    if (target.gpu) task.gpu = {.is_alone = alone, .threads = alone ? 1 : GpuTask::most_threads};
    return TaskLowering(kernel, resources, sources, target, std::move(task));
  };
  if (!is_parallel_loop(segment[0].op)) return lowering(true).lower_serial(segment);
  if (segment[0].attributes.in_order) return lowering(true).lower_loop(segment[0]);
  Task task = lowering(false).lower_loop(segment[0]);
  if (target.gpu && target.deterministic && task.order_matters) return lowering(true).lower_loop(segment[0]);
  return task;
}

}  // namespace

Program lower(const Function& kernel, const Resources& resources, const Target& target) {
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
    Task task = lower_segment(kernel, resources, sources, segment, target);
    if (!task.function.body.body.empty() || !task.outputs.empty()) program.tasks.push_back(std::move(task));
  }
  return program;
}

}  // namespace lacuna::detail::passes
