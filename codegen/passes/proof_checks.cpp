#include "codegen/passes/proof_checks.hpp"

#include <climits>
#include <cmath>
#include <deque>

#include "codegen/analysis/accesses.hpp"
#include "codegen/ir/expression.hpp"
#include "codegen/ir/rewriter.hpp"
#include "runtime/values/fault.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

/// Whether the form is a constant, or one `int` or its negative plus a constant.
bool is_one_int(const IndexForm& form) {
  const IndexForm::Terms terms = (form - form.constant_term()).terms();
  return terms.empty() ||
         (terms.size() == 1 && terms.begin()->first.size() == 1 && std::abs(terms.begin()->second) == 1);
}

/// Finds the accesses of one loop that need a check.
class WrapSearch {
 public:
  explicit WrapSearch(const LoopAccesses& loop) : loop_(loop), indices_(loop.indices()) {
    visit(loop.loop().regions[0], true);
  }

  [[nodiscard]] const std::set<const Instruction*>& found() const { return found_; }

 private:
  void visit(const Region& region, bool always_runs) {
    for (const Instruction& instruction : region.body) {
      const bool has_fixed_count =
          instruction.op == Op::for_ && always_runs &&
          indices_.is_invariant(indices_.form_of(instruction.operands[1]) - indices_.form_of(instruction.operands[0]));
      for (const Region& inner : instruction.regions) visit(inner, has_fixed_count);
      const bool is_to_element = instruction.op == Op::load || is_write(instruction.op);
      if (!is_to_element || instruction.attributes.passive) continue;
      const MemoryAccess& access = loop_.of(instruction);
      if (!must_keep_apart(access.resource())) continue;
      const auto may_wrap = [&](Value coordinate) { return !is_harmless(access, coordinate, always_runs); };
      if (std::ranges::any_of(access.index(), may_wrap) && rests_on_proof(access)) found_.insert(&instruction);
    }
  }

  /// Stores of one number may meet. So may additions to a field, which stay atomic whatever is proved.
  [[nodiscard]] bool must_keep_apart(int resource) const {
    const ResourceType& data = loop_.signature()[resource];
    const auto may_meet_its_kind = [&](Op op) {
      return loop_.every(resource, [&](const MemoryAccess& access) {
        return access.op() == op && access.instruction->attributes.combiner == Op::add;
      });
    };
    return data.element.components > 0 && !loop_.is_read_only(resource) &&
           !(data.element.components == 1 && may_meet_its_kind(Op::store)) &&
           !(data.is_in_tree() && may_meet_its_kind(Op::atomic));
  }

  [[nodiscard]] bool rests_on_proof(const MemoryAccess& access) const {
    return std::ranges::any_of(loop_.all(), [&](const MemoryAccess& other) {
      return (access.writes() || other.writes()) && !access.is_disjoint_from(other) &&
             !loop_.are_pinned(access, other) && indices_.never_meet(access.index(), other.index());
    });
  }

  [[nodiscard]] bool is_harmless(const MemoryAccess& access, Value coordinate, bool always_runs) const {
    IndexForm rest = indices_.form_of(coordinate);
    if (stays_in_range_of_int(rest)) return true;
    std::vector<IndexForm> strides;
    bool follows_counters = true;
    for (const Value variable : rest.variables()) {
      if (indices_.is_invariant(variable)) continue;
      auto [stride, remainder] = rest.divided_by(variable);
      if (!indices_.is_invariant(stride) || !is_one_int(stride)) return false;
      follows_counters &= indices_.inner_loop(variable) != nullptr ||
                          std::ranges::count(loop_.loop().regions[0].arguments, variable) > 0;
      strides.push_back(std::move(stride));
      rest = std::move(remainder);
    }
    const std::int64_t only_stride = strides.empty() ? 1 : strides.size() == 1 ? strides[0].constant().value_or(0) : 0;
    // Multiplying by an odd number loses no bits.
    const auto has_same_index = [&](const MemoryAccess& other) {
      return std::ranges::equal(access.index(), other.index());
    };
    if (only_stride % 2 != 0 && loop_.every(access.resource(), has_same_index)) return true;
    const bool leaves_array_first = always_runs && follows_counters && loop_.loop().op == Op::parallel_for &&
                                    !loop_.signature()[access.resource()].is_in_tree();
    return is_one_int(rest) && (std::abs(only_stride) == 1 || leaves_array_first);
  }

  /// By the bounds of the layout that the loop sweeps.
  [[nodiscard]] bool stays_in_range_of_int(IndexForm form) const {
    if (loop_.loop().op != Op::for_each) return false;
    const NodeInfo& swept = loop_.signature().node(loop_.loop().attributes.resource);
    const Values& cell = loop_.loop().regions[0].arguments;
    double reach = 0;
    for (std::size_t axis = 0; axis < cell.size(); ++axis) {
      auto [stride, remainder] = form.divided_by(cell[axis]);
      const double farthest = std::abs(1.0 * swept.origin[axis]) + swept.high[axis] + 1;
      reach += std::abs(static_cast<double>(stride.constant().value_or(INT_MAX))) * farthest;
      form = std::move(remainder);
    }
    return reach + std::abs(static_cast<double>(form.constant().value_or(INT_MAX))) < INT_MAX;
  }

  const LoopAccesses& loop_;
  const IndexAnalysis& indices_;
  std::set<const Instruction*> found_;
};

class ProofChecker : public Rewriter {
 public:
  /// The loop of each access to check.
  using Checked = std::map<const Instruction*, const LoopAccesses*>;

  ProofChecker(const Function& kernel, const Checked& checked) : Rewriter(kernel), checked_(checked) {}

 private:
  Values rewrite(const Instruction& instruction) override {
    if (const auto found = checked_.find(&instruction); found != checked_.end())
      check(found->second->indices(), found->second->of(instruction));
    return copy(instruction);
  }

  Expression evaluate(const IndexAnalysis& indices, const IndexForm& form, Type type) {
    Expression sum(builder_, builder_.cast(type, builder_.constant(Type::i64, 0)));
    for (const auto& [monomial, coefficient] : form.terms()) {
      Expression term(builder_, builder_.cast(type, builder_.constant(Type::i64, coefficient)));
      for (const Value variable : monomial) {
        Expression factor(builder_, mapped(variable));
        const Instruction* const inner = indices.inner_loop(variable);
        if (inner != nullptr && indices.form_of(variable) != IndexForm(variable))
          factor = factor - mapped(inner->operands[0]);
        term = term * factor.as(type);
      }
      sum = sum + term;
    }
    return sum;
  }

  /// The same in every iteration.
  Expression may_leave_int(const IndexAnalysis& indices, const IndexForm& form) {
    const std::optional<IndexForm> low = indices.lowest(form);
    const std::optional<IndexForm> high = indices.highest(form);
    if (!low || !high) return {builder_, builder_.constant(Type::boolean, 1)};
    return (evaluate(indices, *low, Type::f64) < builder_.real(Type::f64, INT_MIN)) |
           !(evaluate(indices, *high, Type::f64) < builder_.real(Type::f64, INT_MAX));
  }

  void check(const IndexAnalysis& indices, const MemoryAccess& access) {
    const Attributes fault{.immediate = static_cast<int>(FaultKind::wrapped_index), .resource = access.resource()};
    for (const Value coordinate : access.index()) {
      const IndexForm& form = indices.form_of(coordinate);
      if (form == IndexForm(coordinate)) continue;
      builder_.when(may_leave_int(indices, form), [&] {
        const Value fits = evaluate(indices, form, Type::i64).equals(builder_.cast(Type::i64, mapped(coordinate)));
        builder_.add({Op::check, joined({fits}, mapped(access.index())), fault});
      });
    }
  }

  const Checked& checked_;
};

}  // namespace

Function check_index_proofs(Function kernel, const Signature& signature) {
  std::deque<LoopAccesses> loops;
  ProofChecker::Checked checked;
  for (const Instruction& loop : kernel.body.body) {
    if (!is_parallel_loop(loop.op) || loop.attributes.independent) continue;
    const WrapSearch search(loops.emplace_back(kernel, loop, signature));
    for (const Instruction* access : search.found()) checked[access] = &loops.back();
  }
  if (checked.empty()) return kernel;
  return ProofChecker(kernel, checked).run();
}

}  // namespace lacuna::detail::passes
