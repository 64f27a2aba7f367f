#include "codegen/reach/inspector.hpp"

#include "codegen/autodiff/hazards.hpp"
#include "codegen/autodiff/replayer.hpp"
#include "codegen/autodiff/vocabulary.hpp"
#include "codegen/passes/tidy.hpp"
#include "codegen/reach/stage_reach.hpp"
#include "core/fail.hpp"

namespace lacuna::detail::reach {
namespace {

using namespace ir;

/// Copied loads carry these as their immediates, so that those which outlive dead code removal can be told apart.
enum LoadKind : std::uint8_t { ordinary, of_inspected_data, of_own_write };

class Marker : public autodiff::Replayer {
 public:
  Marker(const Function& stage, const std::map<int, Inspected>& resources, Bindings& bindings, Inspector& result)
      : Replayer(stage),
        resources_(resources),
        bindings_(bindings),
        result_(result),
        stencil_(find_stencil(stage, bindings.signature())),
        rereads_(autodiff::find_hazards(stage.body, bindings.signature()).rereads) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (is_parallel_loop(instruction.op)) return copy_loop(instruction);
    if (!instruction.regions.empty()) {
      return copy(instruction, [&](const Region& region, const Values& arguments) {
        const std::size_t outer_marks = made_.size();
        Values yields = inline_region(region, arguments);
        made_.resize(outer_marks);
        return yields;
      });
    }
    if (!is_access(instruction.op)) return Replayer::rewrite(instruction);
    if (is_inspected(instruction)) mark(instruction);
    return instruction.results.empty() ? Values{} : copy_read(instruction);
  }

  Values copy_loop(const Instruction& loop) {
    autodiff::ParallelLoop copy(builder_, loop, mapped(loop.operands));
    copy.attributes().in_order = false;
    copy.build([&](const Values& cell) { inline_region(loop.regions[0], cell); });
    return zeros(loop.results);
  }

  /// An index out of range is for the stage itself to report.
  Values copy_read(const Instruction& read) {
    const ResourceType resource = bindings_.signature()[read.attributes.resource];
    const LoadKind kind = rereads_.contains(&read) ? of_own_write : is_inspected(read) ? of_inspected_data : ordinary;
    const Attributes attributes{.immediate = kind,
                                .resource = read.attributes.resource,
                                .passive = read.attributes.passive || resource.is_array()};
    return builder_.add({read.op == Op::is_active ? Op::is_active : Op::load,
                         mapped(std::span(read.operands).first(resource.axes)), attributes},
                        source_.types_of(read.results));
  }

  [[nodiscard]] bool is_inspected(const Instruction& access) const {
    const auto found = resources_.find(access.attributes.resource);
    return found != resources_.end() && !(found->second.skips_stencil && stencil_.contains(&access));
  }

  void mark(const Instruction& access) {
    const int resource = access.attributes.resource;
    Inspector::Marks& marks = marks_of(resource);
    Values bases;
    for (int axis = 0; axis < bindings_.signature()[resource].axes; ++axis) {
      const auto [base, step] = split(mapped(access.operands[axis]));
      marks.lowest_step[axis] = std::min(marks.lowest_step[axis], step);
      marks.highest_step[axis] = std::max(marks.highest_step[axis], step);
      bases.push_back(base);
    }
    const Values block =
        block_of(builder_, bindings_.signature().node(resource), resources_.at(resource).block_cells, bases);
    if (std::ranges::count(made_, std::pair(marks.field, block)) > 0) return;
    made_.emplace_back(marks.field, block);
    builder_.add({Op::store, joined(block, Values{builder_.constant(Type::u8, 1)}), {.resource = marks.field}});
  }

  /// An index as `base + step`. A long step stays in the base, since every block that it passes would be fetched.
  std::pair<Value, int> split(Value index) {
    constexpr int longest_step = 8;
    const Values terms = builder_.operands_if(Op::add, index);
    const std::optional<Word> constant = terms.empty() ? std::nullopt : builder_.constant_of(terms[1]);
    const int step = constant ? static_cast<int>(*constant) : 0;
    if (!constant || step < -longest_step || step > longest_step) return {index, 0};
    return {terms[0], step};
  }

  Inspector::Marks& marks_of(int resource) {
    for (Inspector::Marks& marks : result_.marks) {
      const Signature& signature = bindings_.signature();
      const bool is_same_node = signature[marks.resource].tree == signature[resource].tree &&
                                signature[marks.resource].node == signature[resource].node;
      if (is_same_node) return marks;
    }
    return result_.marks.emplace_back(Inspector::Marks{resource, bindings_.shadow(resource, {ScalarType::u8}, 0)});
  }

  const std::map<int, Inspected>& resources_;
  Bindings& bindings_;
  Inspector& result_;
  std::map<const Instruction*, Cell> stencil_;
  std::set<const Instruction*> rereads_;
  std::vector<std::pair<int, Values>> made_;  // the marks that every path to here has made
};

class TripLimiter : public Rewriter {
 public:
  TripLimiter(const Inspector& inspector, const Signature& signature)
      : Rewriter(inspector.function), inspector_(inspector), memory_(builder_, signature) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (instruction.op != Op::while_) return copy(instruction);
    const Value most_trips = memory_.load(inspector_.most_trips, {}, /*passive=*/false)[0];
    const auto count_trips = [&](const Region& region, const Values& arguments, Values& trips) {
      Values yields = inline_region(region, arguments);
      if (&region != &instruction.regions.front()) return yields;
      const Expression goes_on(builder_, yields.back());
      const Expression may_go_on = Expression(builder_, trips[0]) < most_trips;
      memory_.write(Op::atomic, {.resource = inspector_.is_cut_short, .combiner = Op::max}, {},
                    {(goes_on & Value(!may_go_on)).as(Type::i32)});
      yields.back() = goes_on & Value(may_go_on);
      trips[0] = Expression(builder_, trips[0]) + 1;
      return yields;
    };
    Values results = copy_carrying(instruction, {builder_.constant(Type::i32, 0)}, count_trips);
    results.pop_back();
    return results;
  }

  const Inspector& inspector_;
  autodiff::Memory memory_;
};

}  // namespace

Inspector make_inspector(const Function& stage, const std::map<int, Inspected>& resources, Bindings& bindings) {
  Inspector inspector;
  inspector.function = Marker(stage, resources, bindings, inspector).run();
  walk(inspector.function.body, [](Instruction& each) { each.attributes.passive |= each.op == Op::while_; });
  autodiff::remove_dead_columns(inspector.function);

  walk(inspector.function.body, [&](Instruction& each) {
    if (each.op != Op::load && each.op != Op::is_active) return;
    const auto kind = std::exchange(each.attributes.immediate, 0);
    inspector.must_repeat |= kind == of_inspected_data;
    if (kind != of_own_write) return;
    fail(
        "the cells of a distributed tree that it uses depend on {}, which it reads after writing; keep the value in a "
        "variable, or use a second loop",
        bindings.signature().describe(each.attributes.resource));
  });
  const auto is_while = [](const Instruction& each) { return each.op == Op::while_; };
  if (inspector.must_repeat && any_instruction(inspector.function.body, is_while)) {
    inspector.most_trips = bindings.scalar(Type::i32);
    inspector.is_cut_short = bindings.scalar(Type::i32);
    inspector.function = TripLimiter(inspector, bindings.signature()).run();
  }
  inspector.function = passes::tidy(std::move(inspector.function), bindings.signature());
  return inspector;
}

}  // namespace lacuna::detail::reach
