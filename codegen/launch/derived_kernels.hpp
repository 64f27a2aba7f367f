#pragma once

#include <deque>
#include <map>
#include <mutex>

#include <lacuna/codegen/launch/launch.hpp>

#include "codegen/autodiff/adjoint.hpp"
#include "codegen/autodiff/guards.hpp"
#include "codegen/autodiff/stages.hpp"
#include "codegen/autodiff/tangent.hpp"
#include "codegen/autodiff/written_ranges.hpp"
#include "codegen/launch/compiled_kernel.hpp"

namespace lacuna::detail {

/// What has been derived from a context's kernels. Safe from any thread.
///
/// Each function takes the bindings of a trace that has the parent's resources, and adds those that the result needs.
/// It throws UsageError if the kernel has no derivative. Results live as long as the traced kernel does.
class DerivedKernels {
 public:
  struct Derived {
    std::vector<autodiff::Binding> bindings;
    std::deque<CompiledKernel> kernels;
    autodiff::Adjoint adjoint;       ///< whose function and survey are the kernels
    bool may_need_settling = false;  ///< of a search for ties
  };

  const std::deque<CompiledKernel>& stages(const CompiledKernel& kernel, autodiff::Bindings& bindings);
  const Derived& adjoint(const CompiledKernel& stage, autodiff::Bindings& bindings,
                         const autodiff::AdjointOptions& options);
  const CompiledKernel& tangent(const CompiledKernel& kernel, autodiff::Bindings& bindings,
                                const autodiff::TangentOptions& options);
  /// For a stage: see `flag_ties`. The flag is the last resource. There is no kernel if the search would tell nothing.
  const Derived& tie_search(const CompiledKernel& stage, autodiff::Bindings& bindings, autodiff::Order order);
  const CompiledKernel& with_ties_settled(const CompiledKernel& stage, autodiff::Bindings& bindings,
                                          autodiff::Order order);
  /// The kernel itself if it needs no guard.
  const CompiledKernel& guarded(const CompiledKernel& kernel, autodiff::Bindings& bindings,
                                std::optional<autodiff::RaceChecks> checks, bool in_order);
  /// With the checks for races that its loops ask for.
  const CompiledKernel& checked(const CompiledKernel& kernel, autodiff::Bindings& bindings);
  /// The kernel itself if it makes no choices.
  const CompiledKernel& hashing_choices(const CompiledKernel& kernel, autodiff::Bindings& bindings);
  const autodiff::WrittenRanges& written_ranges(const CompiledKernel& kernel);
  const autodiff::Flow& flow(const CompiledKernel& kernel, const ir::Resources& resources);

 private:
  using Options = std::vector<std::int32_t>;
  enum Kind : std::int32_t {
    of_stages,
    of_adjoint,
    of_tangent,
    of_guarded,
    of_checked,
    of_choices,
    of_ties,
    of_settled
  };

  const Derived& find(const CompiledKernel& parent, autodiff::Bindings& bindings, Options options,
                      const std::function<void(Derived&)>& make);

  std::mutex mutex_;  // over the Derivations of every kernel
};

/// For each resource, its own gradient, as Bindings takes them. That of a node is its tree, if that has any.
std::vector<Datum> gradients_of(const ir::Resources& resources);

/// For Listing::adjoint and Listing::tangent.
std::string derivative_listing(const ir::Function& kernel, const Trace& trace, Listing form);

}  // namespace lacuna::detail
