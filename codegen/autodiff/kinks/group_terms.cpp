#include "codegen/autodiff/kinks/group_terms.hpp"

#include "codegen/autodiff/partials.hpp"
#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::autodiff {
namespace {

using namespace ir;

/// Inputs, each given by the first value that holds it.
using InputSet = std::set<Value>;

bool overlap(const InputSet& a, const InputSet& b) {
  return std::ranges::any_of(a, [&](Value input) { return b.contains(input); });
}

/// A sum, as one term for each set of inputs that its kinks depend on.
struct GroupedSum {
  std::map<InputSet, Value> terms;
  Value as_written;
  /// Whether terms with a common input have been added to each other, while the sum had other kinks.
  bool needs_grouping = false;
};

class TermGrouper : public Rewriter {
 public:
  explicit TermGrouper(const Kinks& kinks)
      : Rewriter(kinks.function, kinks.function.types_of(kinks.function.body.arguments)), kinks_(kinks) {}

 private:
  struct Dependence {
    InputSet of_value;
    InputSet of_kinks;
  };

  Values rewrite(const Instruction& instruction) override {
    if (instruction.op == Op::load) note_load(instruction);
    if (info(instruction.op).effect != Effect::none || !kinks_.moving(instruction.result())) return copy(instruction);
    note_dependence(instruction);
    std::optional<GroupedSum> sum = kinks_.downstream(instruction.result()) ? combine(instruction) : std::nullopt;
    if (!sum) return copy(instruction);
    const GroupedSum& kept = sums_[instruction.result()] = std::move(*sum);
    if (!kept.needs_grouping) return {kept.as_written};
    return {builder_.compute(Op::straight_through, {kept.as_written, total_of(kept)})};
  }

  /// Two loads of one element are one input.
  void note_load(const Instruction& load) {
    const Values& first =
        first_loads_.try_emplace({load.attributes.resource, mapped(load.operands)}, load.results).first->second;
    for (std::size_t index = 0; index < first.size(); ++index) {
      if (kinks_.moving(load.results[index])) dependences_[load.results[index]] = {{first[index]}, {}};
    }
  }

  /// The result of a branch or a loop counts as an input.
  Dependence dependence_of(Value value) {
    if (const auto found = dependences_.find(value); found != dependences_.end()) return found->second;
    return {kinks_.moving(value) ? InputSet{value} : InputSet{},
            kinks_.downstream(value) ? InputSet{value} : InputSet{}};
  }

  void note_dependence(const Instruction& instruction) {
    Dependence own;
    for (const Value operand : instruction.operands) {
      Dependence inherited = dependence_of(operand);
      own.of_value.merge(inherited.of_value);
      own.of_kinks.merge(inherited.of_kinks);
    }
    if (kinks_.contains(instruction)) own.of_kinks = own.of_value;
    dependences_[instruction.result()] = std::move(own);
  }

  GroupedSum sum_of(Value value) {
    if (const auto found = sums_.find(value); found != sums_.end()) return found->second;
    return {{{dependence_of(value).of_kinks, mapped(value)}}, mapped(value)};
  }

  /// Gives nothing unless the operation is linear in the operands that have kinks.
  std::optional<GroupedSum> combine(const Instruction& instruction) {
    const Op op = instruction.op;
    const Values& operands = instruction.operands;
    if (op == Op::add || op == Op::subtract) return add_sums(op, sum_of(operands[0]), sum_of(operands[1]));
    const std::size_t kinked = op == Op::multiply && !kinks_.downstream(operands[0]) ? 1 : 0;
    const bool scales = (op == Op::multiply || op == Op::divide) && !kinks_.downstream(operands[1 - kinked]);
    if (op != Op::negate && !scales) return std::nullopt;
    const auto apply = [&](Value& term) {
      Values own = mapped(operands);
      own[kinked] = term;
      term = builder_.compute(op, own);
    };
    GroupedSum sum = sum_of(operands[kinked]);
    apply(sum.as_written);
    for (auto& [inputs, term] : sum.terms) apply(term);
    return sum;
  }

  GroupedSum add_sums(Op op, GroupedSum left, const GroupedSum& right) {
    bool have_common_input = false;
    bool have_separate_inputs = false;
    for (const auto& [a, unused_a] : left.terms) {
      for (const auto& [b, unused_b] : right.terms) {
        have_common_input |= overlap(a, b);
        have_separate_inputs |= !a.empty() && !b.empty() && a != b;
      }
    }
    left.needs_grouping |= right.needs_grouping || (have_common_input && have_separate_inputs);
    left.as_written = builder_.compute(op, {left.as_written, right.as_written});
    for (const auto& [inputs, term] : right.terms) {
      Value& total = left.terms[inputs];
      total = sum(builder_, total, op == Op::add ? term : builder_.compute(Op::negate, {term}));
    }
    return left;
  }

  /// Terms whose inputs differ but overlap may still be parts of one smooth formula, so they are added first.
  Value total_of(const GroupedSum& grouped) {
    std::vector<std::pair<InputSet, Value>> clusters;
    for (const auto& [inputs, term] : grouped.terms) {
      std::pair cluster(inputs, term);
      std::erase_if(clusters, [&](const std::pair<InputSet, Value>& other) {
        if (!overlap(cluster.first, other.first)) return false;
        cluster.first.insert(other.first.begin(), other.first.end());
        cluster.second = sum(builder_, cluster.second, other.second);
        return true;
      });
      clusters.push_back(std::move(cluster));
    }
    Value total;
    for (const auto& [inputs, term] : clusters) total = sum(builder_, total, term);
    return total;
  }

  const Kinks& kinks_;
  std::map<std::pair<int, Values>, Values> first_loads_;
  std::map<Value, Dependence> dependences_;
  std::map<Value, GroupedSum> sums_;
};

}  // namespace

Function group_terms(const Function& function, const Inputs& inputs) {
  const Kinks kinks(function, inputs);
  return TermGrouper(kinks).run();
}

}  // namespace lacuna::detail::autodiff
