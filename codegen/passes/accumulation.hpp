#pragma once

#include <optional>

#include "codegen/ir/builder.hpp"

namespace lacuna::detail::passes {

/// Inside a parallel loop, an outer variable that the loop assigns has no value. What stands for it is "the variable,
/// combined with these terms". Assigning that back to the variable is a reduction, and nothing else can be done with
/// it.
struct Accumulation {
  std::uint32_t variable = 0;
  ir::Type variable_type{};
  int version = 0;  ///< which state of the variable this started from
  std::optional<Op> combiner{};
  ir::Values terms{};
  bool was_cast = false;

  /// The result of `op`, given that operand `position` is this and the other, if any, is `other`; or nothing if that
  /// is no longer an accumulation.
  [[nodiscard]] std::optional<Accumulation> after(ir::Builder& builder, Op op, ir::Type result, int position,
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
  static std::optional<Op> combiner_for(Op op, ir::Type type, int position) {
    if (op == Op::add || op == Op::min || op == Op::max) return op;
    if (op == Op::subtract && position == 0) return Op::add;
    if (type == ir::Type::boolean && op == Op::bit_and) return Op::min;
    if (type == ir::Type::boolean && op == Op::bit_or) return Op::max;
    return std::nullopt;
  }
};

}  // namespace lacuna::detail::passes
