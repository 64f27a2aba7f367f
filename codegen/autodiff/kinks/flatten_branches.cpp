#include "codegen/autodiff/kinks/flatten_branches.hpp"

#include "codegen/analysis/index_analysis.hpp"
#include "codegen/autodiff/partials.hpp"
#include "codegen/autodiff/replayer.hpp"
#include "codegen/ir/expression.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

/// A resource, and coordinates in it.
using Element = std::pair<int, Values>;
/// What some elements are known to hold.
using Contents = std::map<Element, Values>;

bool writes_floats(const Instruction& instruction, const Function& function) {
  const bool adds =
      (instruction.op == Op::atomic || instruction.op == Op::reduce) && instruction.attributes.combiner == Op::add;
  return (adds || instruction.op == Op::store) && !instruction.operands.empty() &&
         is_float(function.type(instruction.operands.back()));
}

/// Whether flattening gives the write's derivative to a second write.
bool is_restated(const Instruction& write, const Function& function, const Inputs& inputs) {
  return writes_floats(write, function) &&
         (write.op != Op::store || inputs.resources.contains(write.attributes.resource));
}

/// For an access to floats, whose other operands are its coordinates.
std::size_t count_axes(const Instruction& access, const Function& function) {
  return std::ranges::count_if(access.operands, [&](Value operand) { return !is_float(function.type(operand)); });
}

/// A write of floats, in terms of the function that is being built.
struct Write {
  Write(const Instruction& source, const Function& function, const Values& operands)
      : source(&source),
        element(source.attributes.resource, {operands.begin(), operands.begin() + count_axes(source, function)}),
        terms(operands.begin() + count_axes(source, function), operands.end()) {}

  /// `term(index)` gives each new term.
  void add(Builder& builder, bool is_passive, const std::function<Value(std::size_t)>& term) const {
    Instruction write{source->op, element.second, source->attributes};
    write.attributes.passive |= is_passive;
    for (std::size_t index = 0; index < terms.size(); ++index) write.operands.push_back(term(index));
    builder.add(std::move(write));
  }

  const Instruction* source;
  Element element;
  Values terms;
  Value is_taken{};
};

/// Evaluates both sides of a branch, and collects their writes. It changes no memory and raises no fault.
class BothSides : public Replayer {
 public:
  BothSides(const Function& source, const Inputs& inputs, const Contents& known, Builder& builder, Outer outer)
      : Replayer(source, builder, std::move(outer)),
        inputs_(inputs),
        known_(known),
        is_taken_(builder, builder.constant(Type::boolean, 1)) {}

  Values evaluate(const Instruction& branch) {
    const Expression condition(builder_, mapped(branch.operands[0]));
    const Expression outer = std::exchange(is_taken_, is_taken_ & condition);
    Values results = inline_region(branch.regions[0], {});
    is_taken_ = outer & !condition;
    const Values otherwise = inline_region(branch.regions[1], {});
    is_taken_ = outer;
    for (std::size_t index = 0; index < results.size(); ++index)
      results[index] = condition.select(results[index], otherwise[index]);
    return results;
  }

  std::vector<Write> writes;
  /// What the elements that either side stores to hold after the branch.
  Contents stored;

 private:
  Values rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::if_) return evaluate(instruction);
    if (instruction.op == Op::load)
      return load({instruction.attributes.resource, mapped(instruction.operands)},
                  source_.types_of(instruction.results));
    if (!is_restated(instruction, source_, inputs_)) return Replayer::rewrite(instruction);
    Write& write = writes.emplace_back(instruction, source_, mapped(instruction.operands));
    write.is_taken = is_taken_;
    if (instruction.op != Op::store) return {};
    Values& held = stored[write.element];
    if (held.empty()) held = load(write.element, builder_.types_of(write.terms));
    for (std::size_t index = 0; index < held.size(); ++index)
      held[index] = is_taken_.select(write.terms[index], held[index]);
    return {};
  }

  Values load(const Element& element, const std::vector<Type>& types) {
    if (known_.contains(element)) return known_.at(element);
    return builder_.add({Op::load, element.second, {.resource = element.first, .passive = true}}, types);
  }

  const Inputs& inputs_;
  const Contents& known_;
  Expression is_taken_;
};

class Flattener : public Rewriter {
 public:
  /// With no `kinks`, it only forwards stores.
  Flattener(const Function& source, const Inputs& inputs, const Kinks* kinks)
      : Rewriter(source, source.types_of(source.body.arguments)), inputs_(inputs), kinks_(kinks) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (is_in_branch_) {
      if (!is_restated(instruction, source_, inputs_)) return copy(instruction);
      const Write write(instruction, source_, mapped(instruction.operands));
      write.add(builder_, false, [&](std::size_t index) { return stop_gradient(builder_, write.terms[index]); });
      return {};
    }
    if (instruction.op == Op::if_ && kinks_ != nullptr && kinks_->moving(instruction.operands[0]) &&
        can_flatten(instruction, source_, kinks_->definitions))
      return flatten(instruction);
    if (instruction.op == Op::load) {
      const auto found = known_.find({instruction.attributes.resource, mapped(instruction.operands)});
      return found != known_.end() ? found->second : copy(instruction);
    }
    forget_what_is_written(instruction);
    if (instruction.op == Op::store && is_restated(instruction, source_, inputs_)) {
      const Write write(instruction, source_, mapped(instruction.operands));
      known_[write.element] = write.terms;
    }
    return instruction.regions.empty() ? copy(instruction) : copy_regions(instruction);
  }

  void forget_what_is_written(const Instruction& outer) {
    walk(outer, [&](const Instruction& each) {
      if (each.op == Op::deactivate) known_.clear();
      if (!is_write(each.op)) return;
      std::erase_if(known_, [&](const auto& entry) { return entry.first.first == each.attributes.resource; });
    });
  }

  Values copy_regions(const Instruction& instruction) {
    const Contents outside = known_;
    const Instruction* const outer_loop = parallel_loop_;
    if (is_parallel_loop(instruction.op)) parallel_loop_ = &instruction;
    Values results = copy(instruction, [&](const Region& region, const Values& arguments) {
      Values yields = inline_region(region, arguments);
      known_ = outside;
      return yields;
    });
    parallel_loop_ = outer_loop;
    return results;
  }

  Values flatten(const Instruction& branch) {
    BothSides sides(source_, inputs_, known_, builder_, [&](Value value) { return mapped(value); });
    Values results = sides.evaluate(branch);
    is_in_branch_ = true;
    copy(branch);
    is_in_branch_ = false;
    forget_what_is_written(branch);
    for (const Write& write : sides.writes)
      write.source->op == Op::store ? store_again(write, sides.stored) : add_again(write);
    return results;
  }

  void add_again(const Write& addition) {
    addition.add(builder_, addition.source->op == Op::atomic, [&](std::size_t index) {
      const Value nothing = builder_.real(builder_.type(addition.terms[index]), -0.0);
      const Value term = Expression(builder_, addition.is_taken).select(addition.terms[index], nothing);
      return builder_.compute(Op::straight_through, {nothing, term});
    });
  }

  /// An element that another iteration or another index may name is stored again only if the branch stored to it.
  void store_again(const Write& store, const Contents& stored) {
    const Values& held = stored.at(store.element);
    const auto is_in_resource = [&](const auto& entry) { return entry.first.first == store.element.first; };
    const bool is_alone = std::ranges::count_if(stored, is_in_resource) == 1;
    if (is_alone && belongs_to_iteration(*store.source)) {
      if (!known_.contains(store.element)) store.add(builder_, true, [&](std::size_t index) { return held[index]; });
    } else {
      builder_.when(store.is_taken, [&] {
        store.add(builder_, true, [&](std::size_t index) {
          return builder_.compute(Op::straight_through, {store.terms[index], held[index]});
        });
      });
    }
    if (is_alone) known_[store.element] = held;
  }

  [[nodiscard]] bool belongs_to_iteration(const Instruction& store) const {
    if (parallel_loop_ == nullptr) return true;
    const passes::IndexAnalysis indices(source_, *parallel_loop_);
    const auto index_of = [&](const Instruction& access) {
      return std::span(access.operands).first(count_axes(store, source_));
    };
    return !any_instruction(*parallel_loop_, [&](const Instruction& other) {
      return is_access(other.op) && other.attributes.resource == store.attributes.resource &&
             !indices.never_meet(index_of(store), index_of(other));
    });
  }

  const Inputs& inputs_;
  const Kinks* kinks_;
  Contents known_;
  const Instruction* parallel_loop_ = nullptr;
  bool is_in_branch_ = false;
};

/// Whether any path through the branch loads from a resource that is in `written`, which gains what the branch writes.
bool rereads(const Instruction& instruction, std::set<int>& written) {
  if (instruction.op == Op::load) return written.contains(instruction.attributes.resource);
  if (is_write(instruction.op)) written.insert(instruction.attributes.resource);
  const std::set<int> before = instruction.regions.empty() ? std::set<int>() : written;
  for (const Region& region : instruction.regions) {
    std::set<int> own = before;
    if (std::ranges::any_of(region.body, [&](const Instruction& each) { return rereads(each, own); })) return true;
    written.merge(own);
  }
  return false;
}

}  // namespace

bool can_flatten(const Instruction& branch, const Function& function, std::span<const Instruction* const> definitions) {
  const auto is_fixed = [&](Value bound) {
    return definitions[bound.id] != nullptr && info(definitions[bound.id]->op).effect == Effect::none &&
           definitions[bound.id]->operands.empty();
  };
  const auto has_effect = [](const Instruction& each) { return is_write(each.op) || each.op == Op::reduce; };
  std::map<int, Op> ways_of_writing;
  const bool has_obstacle = any_instruction(branch, [&](const Instruction& each) {
    if (each.op == Op::for_)
      return !is_fixed(each.operands[0]) || !is_fixed(each.operands[1]) || any_instruction(each, has_effect);
    if (each.op == Op::store || (each.op == Op::atomic && writes_floats(each, function)))
      return ways_of_writing.try_emplace(each.attributes.resource, each.op).first->second != each.op;
    const bool is_harmless = each.op == Op::if_ || each.op == Op::load || each.op == Op::check || each.op == Op::print;
    return info(each.op).effect != Effect::none && !is_harmless && !writes_floats(each, function);
  });
  const bool matters = !branch.results.empty() ||
                       any_instruction(branch, [&](const auto& each) { return writes_floats(each, function); });
  std::set<int> written;
  return matters && !has_obstacle && !rereads(branch, written);
}

Function forward_stores(const Function& function, const Inputs& inputs) {
  return Flattener(function, inputs, nullptr).run();
}

Function flatten_branches(const Function& function, const Inputs& inputs) {
  const Function forwarded = forward_stores(function, inputs);
  const Kinks kinks(forwarded, inputs);
  return Flattener(forwarded, inputs, &kinks).run();
}

}  // namespace lacuna::detail::autodiff
