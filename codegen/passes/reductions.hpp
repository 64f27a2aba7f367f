#pragma once

#include <optional>

#include "codegen/ir/builder.hpp"
#include "codegen/ir/position_in.hpp"

namespace lacuna::detail::passes {

/// How `promote` recognizes a reduction. Inside a parallel loop, an outer variable that the loop assigns has no value.
/// Reading the variable gives an Accumulation instead: "the variable, combined with these terms". So `sum + a - b` is
/// `sum` combined by addition with `a` and `-b`. The only thing that a kernel may do with an Accumulation is to assign
/// it back to its variable, which becomes one `reduce` for each term.
struct Accumulation {
  std::uint32_t variable = 0;
  Type variable_type{};
  int version = 0;  ///< which state of the variable this started from
  std::optional<Op> combiner{};
  ir::Values terms{};
  bool was_cast = false;

  /// The result of `op`, given that this is operand `position` and `other` is the other operand, if any. Gives nothing
  /// if the result is no longer an accumulation.
  [[nodiscard]] std::optional<Accumulation> after(ir::Builder& builder, Op op, Type result, int position,
                                                  ir::Value other) const {
    Accumulation next = *this;
    if (op == Op::cast) {
      // C++ promotes the variable and converts back. That is harmless unless it drops bits or changes the kind.
      next.was_cast = true;
      const bool same_kind =
          is_float(variable_type) ? is_float(result) : is_integer(variable_type) && is_integer(result);
      return same_kind && size_of(result) >= size_of(variable_type) ? std::optional(next) : std::nullopt;
    }
    next.combiner = combiner_for(op, result, position);
    if (!next.combiner || (combiner && combiner != next.combiner)) return std::nullopt;
    next.terms.push_back(op == Op::subtract ? builder.compute(Op::negate, {other}) : other);
    return next;
  }

  /// Converting integers wraps them, which sums survive and comparisons do not.
  [[nodiscard]] bool is_exact() const { return !was_cast || is_float(variable_type) || combiner == Op::add; }

 private:
  static std::optional<Op> combiner_for(Op op, Type type, int position) {
    if (op == Op::add || op == Op::min || op == Op::max) return op;
    if (op == Op::subtract && position == 0) return Op::add;
    if (type == Type::boolean && op == Op::bit_and) return Op::min;
    if (type == Type::boolean && op == Op::bit_or) return Op::max;
    return std::nullopt;
  }
};

/// The reductions of one parallel loop, in the order of the loop's results.
struct Reductions {
  std::vector<std::uint32_t> variables;
  std::vector<Op> combiners;

  /// Builds the assignment of `update` to the variable that `current` stands for. Gives false if that assignment is not
  /// a reduction.
  [[nodiscard]] bool assign(ir::Builder& builder, Accumulation& current, const Accumulation& update) {
    if (update.variable != current.variable || update.version != current.version) return false;
    if (!update.combiner) return true;
    const std::int64_t result = position_in(variables, current.variable);
    combiners.resize(variables.size(), *update.combiner);
    if (!update.is_exact() || combiners[result] != *update.combiner) return false;
    const ir::Attributes attributes{.immediate = result, .combiner = *update.combiner};
    for (const ir::Value term : update.terms)
      builder.add({Op::reduce, {builder.cast(current.variable_type, term)}, attributes});
    ++current.version;
    return true;
  }
};

}  // namespace lacuna::detail::passes
