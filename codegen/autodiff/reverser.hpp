#pragma once

#include "codegen/autodiff/activity.hpp"
#include "codegen/autodiff/replayer.hpp"

namespace lacuna::detail::autodiff {

/// Reverse mode for serial code. For example, `y = a * b` reverses to `da += dy * b; db += dy * a`.
///
/// A region is reversed by recomputing it and then visiting its instructions backward. Nested branches and loop bodies
/// are recomputed in the same way, so only the carried values at the start of each pass of a loop are stored. Dead code
/// removal drops whatever is not needed.
class Reverser : public Replayer {
 public:
  /// The columns that hold a loop's carried values.
  struct SavedLoop {
    const ir::Instruction* loop;
    std::int64_t first_column;
    ir::Value passes;  ///< how many times the loop's first region ran
  };

  Reverser(const ir::Function& source, ir::Builder& builder, Outer outer, Activity activity,
           std::int64_t first_column = 0)
      : Replayer(source, builder, std::move(outer)),
        activity_(std::move(activity)),
        adjoints_(source.types.size()),
        next_column_(first_column) {}

  /// Takes the adjoints of the region's yields, and returns the adjoints of its arguments. An empty value means zero.
  ir::Values reverse(const ir::Region& region, const ir::Values& arguments, const ir::Values& seeds);

  [[nodiscard]] const std::vector<SavedLoop>& saved_loops() const { return saved_loops_; }

 protected:
  /// Reverses an instruction that is neither arithmetic nor serial control flow.
  virtual void reverse_effect(const ir::Instruction& /*instruction*/) {}
  [[nodiscard]] virtual bool has_effect_to_reverse(const ir::Instruction& /*instruction*/) const { return false; }

  /// These access the adjoints of values of the source function. `take` resets the adjoints to zero.
  ir::Values take(std::span<const ir::Value> values);
  void accumulate(std::span<const ir::Value> values, std::span<const ir::Value> terms);
  ir::Values or_zeros(ir::Values adjoints, std::span<const ir::Value> like);

  Activity activity_;
  /// Whether `forward_mode` will differentiate the adjoints. If so, at a tie they change as they do on the side that
  /// the tangent moves to.
  bool is_in_forward_mode_ = false;
  /// If there is one, a boolean that says whether to lean; see Adjoint::lean.
  ir::Value leans_;

 private:
  [[nodiscard]] bool matters(const ir::Instruction& instruction) const;
  void forward(const ir::Region& region, const ir::Values& arguments);
  void forward_saving(const ir::Instruction& loop);
  ir::Values backward(const ir::Region& region, const ir::Values& seeds);
  void reverse_arithmetic(const ir::Instruction& instruction);
  void lean_at_tie(const ir::Instruction& instruction, const ir::Values& operands, ir::Value adjoint);
  void reverse_with_rule(const ir::Instruction& instruction);
  void reverse_if(const ir::Instruction& instruction);
  void reverse_loop(const ir::Instruction& loop);
  ir::Values reverse_pass(const ir::Instruction& loop, ir::Value counter, ir::Value is_last, const ir::Values& start,
                          const ir::Values& seeds, const ir::Values& outer);
  ir::Values branch(ir::Value condition, const ir::Values& outer, const ir::Builder::Branch& then,
                    const ir::Builder::Branch& otherwise);

  ir::Values adjoints_;
  std::int64_t next_column_;
  std::vector<SavedLoop> saved_loops_;
};

}  // namespace lacuna::detail::autodiff
