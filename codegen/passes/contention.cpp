#include "codegen/passes/contention.hpp"

#include "codegen/analysis/accesses.hpp"
#include "codegen/ir/rewriter.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;

class ContentionRemover : public Rewriter {
 public:
  ContentionRemover(const Function& kernel, const Signature& signature, Atomics which)
      : Rewriter(kernel), signature_(signature), which_(which) {}

 private:
  /// A fixed place whose atomics have become reductions: one for each component, then one for whether any ran.
  struct Total {
    const MemoryAccess* place;
    int first_result;
  };

  Values rewrite(const Instruction& instruction) override {
    if (is_parallel_loop(instruction.op)) return rewrite_loop(instruction);
    if (instruction.op == Op::load && preloaded_.contains(instruction.attributes.resource)) {
      return preloaded_[instruction.attributes.resource];
    }
    if (!is_chosen(instruction)) return copy(instruction);
    const bool is_general = is_general_update(instruction);
    if (!accesses_) return is_general ? update_in_place(instruction) : copy(instruction);
    const MemoryAccess& access = accesses_->of(instruction);
    if (!is_general && can_reduce(access)) return reduce(access);
    if (which_ == Atomics::general && may_meet_other_ranks(access)) return copy(instruction);
    if (is_private(access)) return update_in_place(instruction);
    if (!is_general || which_ != Atomics::nonlinear) return copy(instruction);
    may_have_made_race_ = true;
    return update_in_place(instruction);
  }

  [[nodiscard]] bool is_chosen(const Instruction& instruction) const {
    if (instruction.op != Op::atomic) return false;
    const ElementType element = signature_[instruction.attributes.resource].element;
    switch (which_) {
      case Atomics::general: return is_general_update(instruction);
      case Atomics::nonlinear: return is_float(element.scalar) && instruction.attributes.combiner != Op::add;
      default: return element.components > 0;
    }
  }

  Values rewrite_loop(const Instruction& loop) {
    accesses_.emplace(source_, loop, signature_);
    if (which_ != Atomics::general) preload_scalars();
    reductions_ = loop.attributes.reductions;
    result_types_ = source_.types_of(loop.results);

    const Region& body = loop.regions[0];
    Instruction result{loop.op, mapped(loop.operands), loop.attributes};
    result.regions.push_back(builder_.region(loop.op, source_.types_of(body.arguments),
                                             [&](const Values& arguments) { return inline_region(body, arguments); }));
    result.attributes.reductions = reductions_;
    result.attributes.is_checked |= std::exchange(may_have_made_race_, false);
    Values results = builder_.add(std::move(result), result_types_);
    for (const Total& total : std::exchange(totals_, {})) apply(total, results);

    preloaded_.clear();
    accesses_.reset();
    results.resize(loop.results.size());
    return results;
  }

  void preload_scalars() {
    for (const MemoryAccess& access : accesses_->all()) {
      const int resource = access.resource();
      if (access.op() == Op::load && access.subscripts.empty() && accesses_->is_read_only(resource) &&
          !preloaded_.contains(resource)) {
        preloaded_[resource] = copy(*access.instruction);
      }
    }
  }

  [[nodiscard]] bool can_reduce(const MemoryAccess& atomic) const {
    // The total is applied after the loop, and would undo a deactivation.
    if (accesses_->deactivates() && signature_[atomic.resource()].is_in_tree()) return false;
    return atomic.is_invariant() && accesses_->every(atomic.resource(), [&](const MemoryAccess& other) {
      return atomic.commutes_with(other) || atomic.is_disjoint_from(other);
    });
  }

  /// A cluster must still see `*=` on a field as an atomic, since another rank's loop may reach the same cell. The back
  /// end runs after the cluster has looked.
  [[nodiscard]] bool may_meet_other_ranks(const MemoryAccess& atomic) const {
    return signature_[atomic.resource()].is_in_tree() && atomic.instruction->attributes.combiner != Op::select &&
           !accesses_->is_to_own_cell(atomic);
  }

  /// Additions to a field at strided cells are left for a scatter's tiles, which beat two walks down the tree for each.
  [[nodiscard]] bool is_private(const MemoryAccess& atomic) const {
    const bool may_scatter =
        signature_[atomic.resource()].is_in_tree() && atomic.instruction->attributes.combiner == Op::add;
    return accesses_->every(atomic.resource(), [&](const MemoryAccess& other) {
      if (!other.writes()) return true;
      return may_scatter ? atomic.is_disjoint_from(other) || accesses_->are_pinned(atomic, other)
                         : accesses_->meet_only_within_an_iteration(atomic, other);
    });
  }

  Values coordinates(const MemoryAccess& access) {
    return mapped(std::span(access.instruction->operands).first(access.subscripts.size()));
  }

  Values terms(const MemoryAccess& access) {
    return mapped(std::span(access.instruction->operands).subspan(access.subscripts.size()));
  }

  int add_reduction(Op combiner, Type type) {
    reductions_.push_back(combiner);
    result_types_.push_back(type);
    return static_cast<int>(reductions_.size()) - 1;
  }

  Values reduce(const MemoryAccess& access) {
    const Op combiner = access.instruction->attributes.combiner;
    const Values values = terms(access);
    auto total = std::ranges::find_if(totals_, [&](const Total& known) {
      return known.place->resource() == access.resource() && known.place->subscripts == access.subscripts;
    });
    // A Scalar cannot be out of range or inactive, so combining it with the identity does no harm.
    const bool must_know_if_any_ran = !access.subscripts.empty();
    if (total == totals_.end()) {
      total = totals_.insert(total, {&access, static_cast<int>(reductions_.size())});
      for (const Value value : values) add_reduction(combiner, builder_.type(value));
      if (must_know_if_any_ran) add_reduction(Op::max, Type::boolean);
    }
    int index = total->first_result;
    for (const Value value : values) builder_.add({Op::reduce, {value}, {.immediate = index++, .combiner = combiner}});
    if (must_know_if_any_ran) {
      builder_.add({Op::reduce, {builder_.constant(Type::boolean, 1)}, {.immediate = index, .combiner = Op::max}});
    }
    return {};
  }

  void apply(const Total& total, const Values& results) {
    const MemoryAccess& place = *total.place;
    const int components = signature_[place.resource()].element.components;
    const Value any_ran =
        place.subscripts.empty() ? builder_.constant(Type::boolean, 1) : results[total.first_result + components];
    builder_.when(any_ran, [&] {
      const auto sums = std::span(results).subspan(total.first_result, components);
      Attributes whole_element = place.instruction->attributes;
      whole_element.component = -1;
      builder_.add({Op::atomic, joined(coordinates(place), sums), whole_element});
    });
  }

  Values update_in_place(const Instruction& atomic) {
    const std::span<const Value> operands = atomic.operands;
    const int axes = signature_[atomic.attributes.resource].axes;
    passes::update_in_place(builder_, signature_, atomic.attributes, mapped(operands.first(axes)),
                            mapped(operands.subspan(axes)));
    return {};
  }

  const Signature& signature_;
  Atomics which_;

  // Of the parallel loop being rewritten.
  std::optional<LoopAccesses> accesses_;
  std::map<int, Values> preloaded_;
  std::vector<Op> reductions_;
  std::vector<Type> result_types_;
  std::vector<Total> totals_;
  bool may_have_made_race_ = false;
};

}  // namespace

bool is_float_extremum(const Instruction& instruction, const Signature& signature) {
  const Op combiner = instruction.attributes.combiner;
  return instruction.op == Op::atomic && (combiner == Op::min || combiner == Op::max) &&
         is_float(signature[instruction.attributes.resource].element.scalar);
}

void update_in_place(Builder& builder, const Signature& signature, const Attributes& atomic, const Values& coordinates,
                     const Values& terms) {
  const Attributes place{.resource = atomic.resource, .passive = atomic.passive};
  const Type stored = to_type(signature[atomic.resource].element.scalar);
  Values element = builder.add({Op::load, coordinates, place}, std::vector(terms.size(), stored));
  for (int index = 0; index < std::ssize(terms); ++index) {
    if (atomic.component >= 0 && atomic.component != index) continue;
    const Value old = builder.cast(builder.type(terms[index]), element[index]);
    const Value result =
        atomic.combiner == Op::select ? terms[index] : builder.compute(atomic.combiner, {old, terms[index]});
    element[index] = builder.cast(stored, result);
  }
  builder.add({Op::store, joined(coordinates, element), place});
}

Function remove_contention(const Function& kernel, const Signature& signature, Atomics which) {
  return ContentionRemover(kernel, signature, which).run();
}

}  // namespace lacuna::detail::passes
