#include "codegen/lower/interior.hpp"

#include <numeric>

#include "codegen/analysis/counters.hpp"
#include "codegen/lower/lower_array.hpp"

namespace lacuna::detail::passes {
namespace {

constexpr std::int64_t int_begin = INT32_MIN;
constexpr std::int64_t int_end = std::int64_t{INT32_MAX} + 1;

Expression least(Expression a, Expression b) { return a.apply(Op::min, b); }
Expression greatest(Expression a, Expression b) { return a.apply(Op::max, b); }

}  // namespace

Interior::Interior(TaskBuilder& code, const ir::Function& kernel, const ir::Instruction& loop, const RowMotion& motion,
                   const Values& first, Lowered outer)
    : code_(code),
      kernel_(kernel),
      motion_(motion),
      defined_by_(ir::definitions(kernel)),
      outer_(std::move(outer)),
      holds_for_row_(code.always()),
      holds_(code.always()),
      length_(wide(int_end)) {
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    const Value coordinate = loop.regions[0].arguments[axis];
    at_first_[coordinate] = first[axis];
    if (motion.of(coordinate)->spread > 0)
      intervals_[coordinate] = {code(first[axis]).as(Type::i64),
                                at_first(loop.operands[first.size() + axis]).as(Type::i64) - 1};
  }
  ir::walk(loop.regions[0], [&](const ir::Instruction& instruction) { visit(instruction); });
  for (const auto& [value, limits] : limits_) apply(value, limits);
}

Expression Interior::length() const { return (holds_for_row_ & holds_).select(length_, wide(0)); }

bool Interior::proves(const ir::Instruction& access) const {
  if (!ir::is_access(access.op)) return false;
  const ResourceType& resource = code_.signature[access.attributes.resource];
  return resource.is_array() && motion_.are_known(std::span(access.operands).first(resource.axes));
}

Value Interior::piece_of(const ir::Instruction& instruction, const Lowered& lowered) const {
  const Value result = instruction.result();
  if (motion_.of(result)->is_still()) return at_first_.at(result);
  const Value kept = lowered(instruction.operands[motion_.kept_operand(instruction)]);
  return period_starts_.contains(result) ? code_(kept) - period_starts_.at(result) : kept;
}

void Interior::visit(const ir::Instruction& instruction) {
  const Values& operands = instruction.operands;
  if (proves(instruction)) {
    const int array = instruction.attributes.resource;
    for (int axis = 0; axis < code_.signature[array].axes; ++axis) {
      const Expression extent = code_.input({Input::Kind::extent, array, axis}, Type::i32).as(Type::i64);
      require(operands[axis], wide(0), least(extent, wide(INT32_MAX - longest_split_step)));
    }
  }
  if (const std::optional<Counter> counter = counter_of(instruction, defined_by_);
      counter && motion_.of(counter->value))
    intervals_[counter->value] = {fitting(counter->begin).low, fitting(counter->end).high - 1};
  if (instruction.results.size() != 1 || !motion_.of(instruction.result())) return;

  const Value result = instruction.result();
  if (motion_.has_pieces(instruction)) require_piece(instruction);
  if (at_first_.contains(result) || intervals_.contains(result)) return;
  if (motion_.of(result)->spread > 0) {
    intervals_[result] = spread_interval(instruction);
  } else {
    Values inputs;
    for (const Value operand : operands) inputs.push_back(at_first(operand));
    at_first_[result] = code_.builder.pure(instruction.op, kernel_.type(result), inputs, instruction.attributes);
  }
}

void Interior::require_piece(const ir::Instruction& instruction) {
  const int kept = motion_.kept_operand(instruction);
  const Values& operands = instruction.operands;
  if (is_comparison(instruction.op)) return require_same_answer(instruction);
  if (instruction.op == Op::select) {
    holds_ = holds_ & (kept == 1 ? at_first(operands[0]) : !at_first(operands[0]));
  } else if (instruction.op == Op::min) {
    require(operands[kept], wide(int_begin), interval_of(operands[1 - kept]).low + 1);
  } else if (instruction.op == Op::max) {
    require(operands[kept], interval_of(operands[1 - kept]).low, wide(int_end));
  } else {
    return require_same_period(instruction);
  }
  if (motion_.of(instruction.result())->spread > 0) intervals_[instruction.result()] = interval_of(operands[kept]);
}

/// The integers fall into three classes at most that give one answer each. The moving operand must stay in its own.
void Interior::require_same_answer(const ir::Instruction& comparison) {
  const int kept = motion_.kept_operand(comparison);
  const Value moving = comparison.operands[kept];
  const Expression now = interval_of(moving).low;
  const Expression limit = interval_of(comparison.operands[1 - kept]).low;
  const bool is_equality = comparison.op == Op::equal || comparison.op == Op::not_equal;
  const bool limit_is_with_lower = (comparison.op == Op::less) == (kept == 1);
  const Expression middle = is_equality || !limit_is_with_lower ? limit : limit + 1;
  const Expression upper = is_equality ? limit + 1 : middle;
  const Expression is_lower = now < middle;
  const Expression is_not_upper = now < upper;
  if (motion_.of(moving)->slope > 0) {
    require(moving, wide(int_begin), is_lower.select(middle, is_not_upper.select(upper, wide(int_end))),
            Limit::of_this_piece);
  } else {
    require(moving, is_lower.select(wide(int_begin), is_not_upper.select(middle, upper)), wide(int_end),
            Limit::of_this_piece);
  }
}

/// For a quotient, a remainder, or their forms for powers of two, which round down and so suit negative numbers too.
void Interior::require_same_period(const ir::Instruction& instruction) {
  const Op op = instruction.op;
  const Interval dividend = interval_of(instruction.operands[0]);
  const Expression right = interval_of(instruction.operands[1]).low;
  const bool is_power = op == Op::bit_and || op == Op::shift_right;
  const Expression period = op == Op::bit_and ? right + 1 : op == Op::shift_right ? wide(1) << right : right;
  holds_ = holds_ & (wide(0) < period) & (is_power ? (period & (period - 1)).equals(0) : wide(-1) < dividend.low);
  const Expression quotient = is_power ? dividend.low >> right : dividend.low / period;
  const Expression start = is_power ? dividend.low & (wide(0) - period) : quotient * period;
  require(instruction.operands[0], greatest(start, wide(int_begin)), least(start + period, wide(int_end)),
          Limit::of_this_piece);

  const Value result = instruction.result();
  if (op == Op::divide || op == Op::shift_right) {
    at_first_[result] = quotient.as(Type::i32);
    return;
  }
  period_starts_[result] = start.as(Type::i32);
  if (motion_.of(result)->spread > 0) {
    intervals_[result] = {dividend.low - start, dividend.high - start};
  } else {
    at_first_[result] = (dividend.low - start).as(Type::i32);
  }
}

Interior::Interval Interior::spread_interval(const ir::Instruction& instruction) {
  const Op op = instruction.op;
  const Values& operands = instruction.operands;
  const bool is_sum = op == Op::negate || op == Op::add || op == Op::subtract || op == Op::select;
  const Value left = operands[op == Op::select ? 1 : 0];
  const Interval a = is_sum ? interval_of(left) : fitting(left);
  const Interval b = is_sum ? interval_of(operands.back()) : fitting(operands.back());
  switch (op) {
    case Op::negate: return {wide(0) - a.high, wide(0) - a.low};
    case Op::add: return {a.low + b.low, a.high + b.high};
    case Op::subtract: return {a.low - b.high, a.high - b.low};
    case Op::select: return {at_first(operands[0]).select(a.low, b.low), at_first(operands[0]).select(a.high, b.high)};
    case Op::multiply: {
      const Expression corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
      intervals_[instruction.result()] = {least(least(corners[0], corners[1]), least(corners[2], corners[3])),
                                          greatest(greatest(corners[0], corners[1]), greatest(corners[2], corners[3]))};
      return fitting(instruction.result());
    }
    default: return {a.low.apply(op, b.low), a.high.apply(op, b.high)};
  }
}

void Interior::require(Value value, Expression begin, Expression end, Limit kind) {
  const ir::Instruction* const sum = defined_by_[value.id];
  const ir::Instruction* const term = sum != nullptr && sum->op == Op::add ? defined_by_[sum->operands[1].id] : nullptr;
  const bool has_step = term != nullptr && term->op == Op::constant && !motion_.of(value)->is_still();
  const auto add = [&](std::deque<Value>& known, Expression limit) {
    limit = limit - (has_step ? term->attributes.immediate : 0);
    if (std::ranges::count(known, Value(limit)) > 0) return;
    kind == Limit::fixed || code_.builder.constant_of(limit) ? known.push_front(limit) : known.push_back(limit);
  };
  Limits& limits = limits_[has_step ? sum->operands[0] : value];
  add(limits.begins, begin);
  add(limits.ends, end);
}

void Interior::apply(Value value, const Limits& limits) {
  const auto tightest = [&](const std::deque<Value>& all, Op op) {
    const auto combine = [&](Expression known, Value limit) { return known.apply(op, limit); };
    return std::accumulate(all.begin() + 1, all.end(), code_(all.front()), combine);
  };
  const Expression begin = tightest(limits.begins, Op::max);
  const Expression end = tightest(limits.ends, Op::min);
  const auto [low, high] = interval_of(value);
  const Motion motion = *motion_.of(value);
  Expression& holds = motion.follows_row ? holds_ : holds_for_row_;
  holds = holds & (begin.apply(Op::less_equal, low) & (high < end));
  if (motion.slope > 0) length_ = least(length_, (end - high + (motion.slope - 1)) / motion.slope);
  if (motion.slope < 0) length_ = least(length_, (low - begin) / -motion.slope + 1);
}

Interior::Interval Interior::fitting(Value value) {
  if (!motion_.of(value)->is_still()) require(value, wide(int_begin), wide(int_end));
  return interval_of(value);
}

Interior::Interval Interior::interval_of(Value value) {
  if (const auto spread = intervals_.find(value); spread != intervals_.end()) return spread->second;
  return {at_first(value).as(Type::i64), at_first(value).as(Type::i64)};
}

Expression Interior::at_first(Value value) {
  const auto known = at_first_.find(value);
  return code_(known != at_first_.end() ? known->second : outer_(value));
}

}  // namespace lacuna::detail::passes
