// Builds the second version of a `parallel_for`'s body, for the interior of a row (see row_motion.hpp). From one cell
// it works out, with a few scalar operations, for how many more cells every piece and every bounds check will hold.
// Whole gangs in that stretch then run with no mask and no check, and their clamped and periodic indices are plain
// rows:
//
//     for i in 0, n:                            while i < n:
//       v[i] = u[min(i + 1, n - 1)]     =>        length = the least of: n - 1 - i, size of u - 1 - i, size of v - i
//                                                 for each whole gang in that length:  v[i] = u[i + 1]
//                                                 one gang as it was written
#pragma once

#include <deque>

#include "codegen/analysis/row_motion.hpp"
#include "codegen/lower/task_builder.hpp"

namespace lacuna::detail::passes {

class Interior {
 public:
  /// Gives the lowered form of a value of the kernel.
  using Lowered = std::function<Value(Value)>;

  /// Builds the code that measures the interior that starts at the coordinates `first`, in that row or, if the motion
  /// is of all rows, in that and every later one. `outer` is asked only for values from outside the loop.
  Interior(TaskBuilder& code, const ir::Function& kernel, const ir::Instruction& loop, const RowMotion& motion,
           const Values& first, Lowered outer);

  /// In cells, as an i64. It may be 0.
  [[nodiscard]] Expression length() const;

  /// Whether the access is to an array, and is in range throughout the interior.
  [[nodiscard]] bool proves(const ir::Instruction& access) const;
  /// What an instruction that has pieces gives in the interior.
  [[nodiscard]] Value piece_of(const ir::Instruction& instruction, const Lowered& lowered) const;

 private:
  /// The least and the greatest value at the first cell, as i64s. The i32 equals the exact value wherever that fits.
  struct Interval {
    Expression low;
    Expression high;
  };

  /// What a value must stay within, as i64s. Those that are the same for every cell come first, so that they are
  /// combined once, outside the loops.
  struct Limits {
    std::deque<Value> begins;
    std::deque<Value> ends;
  };
  enum class Limit { fixed, of_this_piece };

  void visit(const ir::Instruction& instruction);
  void require_piece(const ir::Instruction& instruction);
  void require_same_answer(const ir::Instruction& comparison);
  void require_same_period(const ir::Instruction& instruction);
  [[nodiscard]] Interval spread_interval(const ir::Instruction& instruction);

  /// Ends the interior where the value leaves [begin, end), which must lie within the range of `int`.
  void require(Value value, Expression begin, Expression end, Limit kind = Limit::fixed);
  void apply(Value value, const Limits& limits);
  /// The value's interval, which from now on is required to fit an `int`.
  Interval fitting(Value value);
  [[nodiscard]] Interval interval_of(Value value);
  [[nodiscard]] Expression at_first(Value value);
  [[nodiscard]] Expression wide(std::int64_t number) const { return code_.constant(Type::i64, number); }

  TaskBuilder& code_;
  const ir::Function& kernel_;
  const RowMotion& motion_;
  std::vector<const ir::Instruction*> defined_by_;
  Lowered outer_;
  std::map<Value, Value> at_first_;       // of the values that are not spread
  std::map<Value, Interval> intervals_;   // of those that are
  std::map<Value, Value> period_starts_;  // of each remainder: its dividend less its result
  std::map<Value, Limits> limits_;        // values that differ by a constant share one entry
  Expression holds_for_row_;              // apart from the rest, so that it is computed once for a row
  Expression holds_;
  Expression length_;
};

}  // namespace lacuna::detail::passes
