#pragma once

#include "codegen/reach/use_marks.hpp"
#include "distributed/launch/plan.hpp"
#include "runtime/launch/launcher.hpp"

namespace lacuna::detail::distributed {

/// One launch's use of a stage that also marks its uses of the plan's suspects, and logs its writes to the plan's
/// logged resources.
class TrackedStage {
 public:
  TrackedStage(const CompiledKernel& stage, const ir::Function& analyzed, const Arguments& arguments,
               const StagePlan& plan);

  [[nodiscard]] const CompiledKernel& kernel() const { return derived_->kernels.front(); }
  [[nodiscard]] const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] std::span<const reach::UseMarks> marks() const { return derived_->marks; }
  [[nodiscard]] const reach::WriteLog& log() const { return derived_->log; }

 private:
  struct DerivedTracker : Derived {
    std::vector<reach::UseMarks> marks;
    reach::WriteLog log;
  };

  Arguments arguments_;
  const DerivedTracker* derived_;
};

}  // namespace lacuna::detail::distributed
