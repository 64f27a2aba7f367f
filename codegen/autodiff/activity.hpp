#pragma once

#include <functional>

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::autodiff {

/// Activity analysis: which floats depend differentiably on given sources. Only these *active* values need tangents or
/// adjoints. Activity does not flow through an integer, a comparison, a rounding or memory. With `x` as the source,
/// `x * y` is active, but `y` and `floor(x)` are not.
class Activity {
 public:
  using IsSource = std::function<bool(const ir::Instruction&)>;

  enum class Through : std::uint8_t {
    derivatives,
    comparisons,  ///< also through comparisons: booleans can be active, and so can the floats that they select
    values,       ///< also through comparisons, `stop_gradient` and roundings
  };

  /// The sources are the `seeds`, and the results of the region's instructions for which `is_source` is true.
  Activity(const ir::Function& function, const ir::Region& region, IsSource is_source,
           std::span<const ir::Value> seeds = {}, Through through = Through::derivatives);

  /// The sources are the kernel's loads from the resources for which `picks` is true.
  static Activity of_loads(const ir::Function& kernel, const std::function<bool(int resource)>& picks);

  [[nodiscard]] bool operator()(ir::Value value) const { return active_[value.id]; }
  [[nodiscard]] bool any_of(std::span<const ir::Value> values) const {
    return std::ranges::any_of(values, std::cref(*this));
  }
  [[nodiscard]] ir::Values among(ir::Values values) const;

 private:
  [[nodiscard]] bool passes_through(const ir::Instruction& instruction, int operand) const;
  void mark(ir::Value value);
  void flow(std::span<const ir::Value> sources, std::span<const ir::Value> targets);
  void visit(const ir::Region& region);
  void visit(const ir::Instruction& instruction);

  const ir::Function* function_;
  IsSource is_source_;
  Through through_;
  std::vector<bool> active_;
  const ir::Instruction* parallel_loop_ = nullptr;
  bool changed_ = false;
};

}  // namespace lacuna::detail::autodiff
