#pragma once

#include <mutex>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "solvers/iterative/maps.hpp"

namespace lacuna::detail {

/// What a PreparedPreconditioner's copies share, with each other and with the solvers that use it.
class SharedPreconditioner final : public LinearMap {
 public:
  SharedPreconditioner(std::shared_ptr<ContextState> context, Maps maps)
      : context_(std::move(context)), maps_(std::move(maps)) {}

  [[nodiscard]] const std::shared_ptr<ContextState>& context() const { return context_; }
  [[nodiscard]] const Maps& maps() const { return maps_; }

  /// A map has work vectors, so threads take turns.
  void apply(const ArrayHandle& in, const ArrayHandle& out) override {
    if (!maps_.m) return in.get().copy_out(0, in.size(), out.get().mutable_data());
    const std::scoped_lock lock(mutex_);
    maps_.m->apply(in, out);
  }

 private:
  std::shared_ptr<ContextState> context_;
  Maps maps_;
  std::mutex mutex_;
};

/// Throws UsageError if the handle was moved from, or if its context is gone.
template <class T>
const std::shared_ptr<SharedPreconditioner>& shared_state_of(const PreparedPreconditioner<T>& prepared) {
  require_host("using a PreparedPreconditioner");
  const std::shared_ptr<SharedPreconditioner>& state = Internals::of(prepared);
  if (!state) fail("a PreparedPreconditioner was used after it was moved from");
  state->context()->require_alive("a PreparedPreconditioner");
  return state;
}

}  // namespace lacuna::detail
