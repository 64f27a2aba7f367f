#include "codegen/lower/lower.hpp"

#include <ranges>
#include <set>

#include "codegen/ir/rewriter.hpp"
#include "codegen/lower/assumptions.hpp"
#include "codegen/lower/device_lowering.hpp"
#include "codegen/lower/lower_array.hpp"
#include "codegen/lower/lower_field.hpp"
#include "codegen/lower/lower_log.hpp"
#include "codegen/lower/lower_saved.hpp"
#include "codegen/passes/dead_code.hpp"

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

/// How each value of the kernel's top level reaches the tasks that come after its definition.
using Sources = std::map<Value, Input>;

class TaskLowering : public Rewriter {
 public:
  TaskLowering(const Function& kernel, const Sources& sources, const TaskSpec& spec, LoweredTask task)
      : Rewriter(kernel, spec.target.gpu ? GpuTask::argument_types : Task::argument_types),
        sources_(sources),
        spec_(spec),
        task_(std::move(task)),
        device_((spec.target.gpu ? make_gpu_lowering : make_cpu_lowering)(task_, builder_, spec)),
        code_(*device_) {}

  LoweredTask lower_serial(Segment segment) {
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

  LoweredTask lower_loop(const Instruction& loop) {
    builder_.set_location(loop.location);
    for (const Value bound : loop.operands) task_.bounds.push_back(sources_.at(bound));
    for (std::size_t index = 0; index < loop.results.size(); ++index) {
      add_output(loop.results[index], loop.attributes.reductions[index]);
    }
    for (const ScatterStrategy& scatter : spec_.strategy.scatters) scatters_.push_back(device_->make_scatter(scatter));
    const auto iteration = [&](const Values& coordinates) {
      assume_in_loop(code_, loop, code_.point(coordinates));
      inline_region(loop.regions[0], coordinates);
    };
    const auto after_step = [&] {
      for (const auto& scatter : scatters_) scatter->end_step();
    };
    if (spec_.strategy.sweep) {
      sweep_ = device_->make_sweep();
      sweep_->build({iteration, after_step});
    } else {
      device_->build_range({iteration, after_step});
    }
    return finish();
  }

 private:
  void add_output(Value value, Op combiner) {
    task_.outputs.push_back({source_.type(value), combiner, static_cast<int>(sources_.at(value).index)});
  }

  LoweredTask finish() {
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
    const Point coordinates = code_.point(mapped(operands.first(code_.signature[resource].axes)));
    const Values guards = mapped(operands.last(access.attributes.is_guarded ? coordinates.size() : 0));
    const Values components = mapped(operands.first(operands.size() - guards.size()).subspan(coordinates.size()));
    const AccessStrategy& choice = spec_.strategy.accesses.at(&access);
    switch (choice.method) {
      case AccessMethod::array: return lower_array_access(code_, access, coordinates, components);
      case AccessMethod::matrix_entry: lower_append(code_, resource, coordinates, components); return {};
      case AccessMethod::scatter:
        scatters_[choice.scatter]->lower(spec_.loop->of(access), coordinates, components, guards);
        return {};
      case AccessMethod::stencil: {
        // The tables of neighbours end where the layout does, so a stencil needs no guards.
        Values results = sweep_->lower(spec_.loop->of(access), components);
        assume_same_as_walk(code_, access, coordinates, access.op == Op::store ? components : results, guards);
        return results;
      }
      case AccessMethod::row_walk:
      case AccessMethod::walk: break;
    }
    return lower_field_access(
        code_, access, coordinates, components,
        {choice.tree_may_change, choice.method == AccessMethod::row_walk, all_hold(code_, guards)});
  }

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
  const TaskSpec& spec_;
  LoweredTask task_;
  std::unique_ptr<DeviceLowering> device_;
  TaskBuilder& code_;
  std::unique_ptr<Sweep> sweep_;
  std::vector<std::unique_ptr<ScatterLowering>> scatters_;
};

/// A task with no code yet, which tells the launch what the strategy is.
LoweredTask start_task(Segment segment, const Strategy& strategy, const Signature& signature) {
  LoweredTask task{{.kind = strategy.kind,
                    .lanes = strategy.lanes,
                    .order_matters = strategy.order_matters,
                    .in_order = segment[0].attributes.in_order,
                    .saved_columns = count_saved_columns(segment),
                    .cost = strategy.cost}};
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
    return TaskLowering(kernel, sources, spec, start_task(segment, strategy, signature)).lower_serial(segment);
  }
  const LoopAccesses loop(kernel, segment[0], signature);
  const Strategy strategy = choose_strategy(loop, target);
  const TaskSpec spec{segment[0].regions[0].body, &loop, strategy, signature, target};
  return TaskLowering(kernel, sources, spec, start_task(segment, strategy, signature)).lower_loop(segment[0]);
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
