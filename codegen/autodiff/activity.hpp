#pragma once

#include <functional>

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::autodiff {

/// Which floats depend on some others in a way that has a derivative. Nothing flows through an integer, a comparison or
/// a rounding, nor through memory.
class Activity {
 public:
  using IsSource = std::function<bool(const ir::Instruction&)>;

  enum class Through : std::uint8_t {
    derivatives,
    comparisons,  ///< too: booleans can be active, and so can the floats that they choose
    values,       ///< the same, and also through `stop_gradient` and roundings
  };

  /// The sources are the results of the region's instructions that `is_source` picks, and the `seeds`.
  Activity(const ir::Function& function, const ir::Region& region, IsSource is_source,
           std::span<const ir::Value> seeds = {}, Through through = Through::derivatives);

  /// Of a kernel, from its loads of the resources that `picks` does.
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
