// Operators over a Builder, so that the arithmetic that passes generate reads like arithmetic.
#pragma once

#include <concepts>

#include "codegen/ir/builder.hpp"

namespace lacuna::detail::ir {

/// A value together with its builder. A plain integer on the right of an operator takes the type of the left.
class Expression {
 public:
  Expression() = default;
  Expression(Builder& builder, Value value) : builder_(&builder), value_(value) {}

  operator Value() const { return value_; }
  [[nodiscard]] Type type() const { return builder_->type(value_); }
  [[nodiscard]] Expression as(Type type) const { return {*builder_, builder_->cast(type, value_)}; }
  [[nodiscard]] Expression apply(Op op, Value right) const {
    return {*builder_, builder_->compute(op, {value_, right})};
  }
  [[nodiscard]] Expression apply(Op op, std::int64_t right) const {
    return apply(op, builder_->constant(type(), static_cast<Word>(right)));
  }

  Expression operator+(const auto& right) const { return apply(Op::add, right); }
  Expression operator-(const auto& right) const { return apply(Op::subtract, right); }
  Expression operator*(const auto& right) const { return apply(Op::multiply, right); }
  Expression operator&(const auto& right) const { return apply(Op::bit_and, right); }
  Expression operator|(const auto& right) const { return apply(Op::bit_or, right); }
  Expression operator^(const auto& right) const { return apply(Op::bit_xor, right); }
  Expression operator<<(const auto& right) const { return apply(Op::shift_left, right); }
  Expression operator>>(const auto& right) const { return apply(Op::shift_right, right); }
  [[nodiscard]] Expression equals(const auto& right) const { return apply(Op::equal, right); }
  Expression operator<(const auto& right) const { return apply(Op::less, right); }
  Expression operator!() const { return {*builder_, builder_->compute(Op::bit_not, {value_})}; }

  /// These three treat their operands as unsigned. That is cheaper, and makes `below` check both ends of a range.
  Expression operator/(const auto& right) const { return apply_unsigned(Op::divide, right).as(type()); }
  Expression operator%(const auto& right) const { return apply_unsigned(Op::remainder, right).as(type()); }
  [[nodiscard]] Expression below(const auto& right) const { return apply_unsigned(Op::less, right); }

  /// This is the condition.
  [[nodiscard]] Expression select(Value if_true, Value if_false) const {
    return {*builder_, builder_->compute(Op::select, {value_, if_true, if_false})};
  }

  /// This is an address: the one `index` elements of `bytes` further on.
  [[nodiscard]] Expression element(Value index, std::int64_t bytes) const {
    return {*builder_, builder_->pure(Op::element, Type::address, {value_, index}, {.immediate = bytes})};
  }
  [[nodiscard]] Expression plus_bytes(std::int64_t bytes) const {
    return element(builder_->constant(Type::i64, static_cast<Word>(bytes)), 1);
  }
  [[nodiscard]] Expression invariant_read(Type type) const {
    return {*builder_, builder_->pure(Op::invariant_read, type, {value_})};
  }

 private:
  template <class Right>
  [[nodiscard]] Expression apply_unsigned(Op op, const Right& right) const {
    const Type wide = size_of(type()) == 8 ? Type::u64 : Type::u32;
    if constexpr (std::integral<Right>) {
      return as(wide).apply(op, right);
    } else {
      return as(wide).apply(op, builder_->cast(wide, right));
    }
  }

  Builder* builder_ = nullptr;
  Value value_;
};

}  // namespace lacuna::detail::ir
