#include "codegen/autodiff/adjoint.hpp"

#include "codegen/autodiff/adjoint_builder.hpp"
#include "codegen/autodiff/extrema.hpp"
#include "codegen/autodiff/guards.hpp"
#include "codegen/autodiff/perturbations.hpp"
#include "codegen/autodiff/stencils.hpp"
#include "codegen/ir/expression.hpp"
#include "codegen/ir/verifier.hpp"
#include "codegen/passes/tidy.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

/// Builds Adjoint::prelude.
class RowCounter : public Replayer {
 public:
  RowCounter(const Function& stage, Bindings& bindings, std::set<const Instruction*> loops, bool counts_rereads,
             Adjoint& adjoint)
      : Replayer(stage),
        bindings_(bindings),
        loops_(std::move(loops)),
        counts_rereads_(counts_rereads),
        adjoint_(adjoint) {
    mode_ = Mode::perform;
  }

  bool has_work = false;

 private:
  Values rewrite(const Instruction& instruction) override {
    const int resource = instruction.attributes.resource;
    if (instruction.op == Op::deactivate && bindings_.has_gradient(resource)) {
      has_work = true;
      return builder_.add({Op::deactivate,
                           mapped(instruction.operands),
                           {.immediate = instruction.attributes.immediate, .resource = bindings_.gradient(resource)}});
    }
    if (is_parallel_loop(instruction.op)) {
      if (instruction.attributes.passive) return zeros(instruction.results);
      ParallelLoop(builder_, instruction, mapped(instruction.operands)).build([&](const Values& cell) {
        inline_region(instruction.regions[0], cell);
      });
      return zeros(instruction.results);
    }
    if (!loops_.contains(&instruction)) return Replayer::rewrite(instruction);
    if (instruction.op == Op::for_) {
      const auto bound = [&](int which) {
        return Expression(builder_, mapped(instruction.operands[which])).as(Type::i64);
      };
      need_rows(bound(1) - bound(0));
      return copy(instruction);
    }
    Values results = copy_carrying(instruction, {builder_.constant(Type::i64, 0)},
                                   [&](const Region& region, const Values& arguments, Values& rows) {
                                     if (&region == instruction.regions.data())
                                       rows[0] = Expression(builder_, rows[0]) + 1;
                                     return inline_region(region, arguments);
                                   });
    need_rows(results.back());
    return results;
  }

  void note_reread(std::int64_t /*first_column*/, Value row, const Values& /*results*/) override {
    if (counts_rereads_) need_rows(Expression(builder_, row) + 1);
  }

  void need_rows(Value rows) {
    if (const std::optional<Word> known = builder_.constant_of(rows)) {
      adjoint_.fewest_rows = std::max(adjoint_.fewest_rows, static_cast<std::int64_t>(*known));
      return;
    }
    has_work = true;
    if (adjoint_.rows < 0) adjoint_.rows = bindings_.scalar(Type::i64);
    builder_.add({Op::atomic, {rows}, {.resource = adjoint_.rows, .combiner = Op::max}});
  }

  Bindings& bindings_;
  std::set<const Instruction*> loops_;
  bool counts_rereads_;
  Adjoint& adjoint_;
};

Activity find_activity(const Function& stage, const Bindings& bindings, const AdjointOptions& options) {
  return Activity::of_loads(stage,
                            [&](int resource) { return !options.is_constant && bindings.has_gradient(resource); });
}

Function prepare(Function stage, Bindings& bindings, const AdjointOptions& options) {
  choose_perturbations(stage.body, options.is_differentiated_again);
  walk(stage.body, [](Instruction& instruction) { instruction.attributes.passive |= instruction.op == Op::while_; });
  order_claims_and_fetches(stage);
  refuse_active_fetches(stage, bindings, find_activity(stage, bindings, options), &Bindings::has_gradient);
  stage = restate_extrema(
      stage, bindings, find_activity(stage, bindings, options),
      [&](int resource) { return bindings.has_gradient(resource); },
      options.is_differentiated_again ? Order::second : Order::first);
  const bool deactivates =
      any_instruction(stage.body, [](const Instruction& each) { return each.op == Op::deactivate; });
  if (!options.is_constant && !deactivates) stage = hoist_stencils(stage, bindings);
  return stage;
}

}  // namespace

Adjoint make_adjoint(const Function& stage, Bindings& bindings, const AdjointOptions& options) {
  const Function prepared = prepare(stage, bindings, options);
  Logged logged;
  Adjoint adjoint;
  const int lean = options.is_differentiated_again ? bindings.scalar(Type::i32) : -1;
  std::set<const Instruction*> saved_loops;
  // Returns whether the adjoint needs the value of any reread.
  const auto build = [&](bool performs) {
    logged = log_rereads(prepared, bindings.signature(), performs);
    saved_loops.clear();
    Builder builder;
    AdjointBuilder reverser(logged, builder, find_activity(logged.kernel, bindings, options), bindings, options,
                            performs);
    reverser.build(lean);
    adjoint = {.function = builder.finish(),
               .lean = lean,
               .overwritten = reverser.overwritten,
               .left_to_clear = reverser.left_to_clear};
    const std::set<std::int64_t> columns = remove_dead_columns(adjoint.function);
    for (const auto& [loop, first, passes] : reverser.saved_loops()) {
      if (columns.lower_bound(first) != columns.lower_bound(first + std::ssize(loop->results)))
        saved_loops.insert(loop);
    }
    return !columns.empty() && *columns.begin() < logged.columns;
  };
  const bool performs = build(false);
  if (performs) build(true);

  RowCounter row_counter(logged.kernel, bindings, std::move(saved_loops), performs, adjoint);
  Function prelude = row_counter.run();
  if (row_counter.has_work) adjoint.prelude = passes::tidy(std::move(prelude), bindings.signature());
  adjoint.needs_order = performs || row_counter.has_work;
  ir::verify(adjoint.function, Level::abstract, bindings.signature());
  return adjoint;
}

}  // namespace lacuna::detail::autodiff
