#pragma once

#include <memory>
#include <string>

#include <lacuna/core/context.hpp>
#include <lacuna/runtime/trace/recording.hpp>

namespace lacuna {

/// The forms in which a kernel can be printed.
enum class Listing {
  ir,        ///< Lacuna's own IR, before and after lowering.
  llvm,      ///< LLVM IR, after optimization.
  assembly,  ///< For this machine, or PTX in a CUDA context.
  ptx,       ///< For a GPU, in any context. It needs no GPU, but throws DeviceError in a build without CUDA.
  adjoint,   ///< The IR of what a tape runs backward for each of its loops.
  tangent,   ///< The IR of what runs in forward mode.
};

struct KernelOptions {
  /// Turns `a * b + c` into `fma(a, b, c)`, and `a / b` into `a * (1 / b)`, so that quotients share one division. The
  /// last bits of results change, but in the same way on every device.
  bool fast_math = false;
};

namespace detail {

struct LaunchState;

/// Records a trace on this thread, from its construction until it is run or listed.
class LACUNA_EXPORT Launch {
 public:
  Launch(const std::shared_ptr<ContextState>& context, const std::string& name, KernelOptions options = {});
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();

  void record_result(ElementType type, Variables components);
  void run();
  void run_adjoint();
  void read_result(void* value) const;
  [[nodiscard]] std::string listing(Listing form);

 private:
  const std::shared_ptr<ContextState>& context_;
  LaunchState* state_;
  const ArrayHandle* result_ = nullptr;
};

}  // namespace detail
}  // namespace lacuna
