#pragma once

#include "codegen/passes/reductions.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

/// What each variable of a trace holds, at the point that `promote` has reached. Variables are numbered in the order
/// in which they are defined. The functions throw UsageError for a variable whose scope has ended, and for one that a
/// parallel loop changes other than by a reduction.
class VariableTable {
 public:
  using Variables = std::span<const std::uint32_t>;

  VariableTable(ir::Builder& builder, const Signature& signature) : builder_(builder), signature_(signature) {}

  [[nodiscard]] std::size_t size() const { return states_.size(); }
  void require_in_scope(std::uint32_t variable) const { (void)state(variable); }
  [[nodiscard]] ir::Value value(std::uint32_t variable) const;
  [[nodiscard]] ir::Values values(Variables variables) const;

  /// These make new variables.
  void define(const ir::Values& values);
  void define_copy(std::uint32_t source) { states_.push_back(state(source)); }
  void define_result(Op op, Type type, Variables operands);

  void assign(std::uint32_t target, std::uint32_t source);
  void set(std::uint32_t variable, ir::Value value) { states_[variable] = {value}; }
  void set(Variables variables, const ir::Values& values);

  /// Call these around each region. The variables from `first_local` on go out of scope.
  void enter_region() { outdate_accumulations(); }
  void leave_region(std::size_t first_local);

  /// Call these around a parallel loop, with the outer variables that it assigns, in increasing order. Afterwards they
  /// hold what they held before.
  void begin_reductions(std::vector<std::uint32_t> variables);
  [[nodiscard]] Reductions end_reductions();
  [[nodiscard]] bool is_reduced(std::uint32_t variable) const { return std::ranges::binary_search(reduced_, variable); }

  /// The innermost construct, for messages.
  int location = -1;

 private:
  /// A variable holds neither once its scope has ended.
  struct State {
    ir::Value value{};
    std::optional<Accumulation> accumulation{};
  };

  [[nodiscard]] const State& state(std::uint32_t variable) const;
  void outdate_accumulations();
  [[noreturn]] void refuse_reduction() const;

  ir::Builder& builder_;
  const Signature& signature_;
  std::vector<State> states_;
  std::vector<std::uint32_t> reduced_;
  ir::Values before_reductions_;
  Reductions reductions_;
};

}  // namespace lacuna::detail::passes
