#pragma once

#include <string>

#include <lacuna/core/context.hpp>

namespace lacuna {

/// The forms in which a kernel can be printed.
enum class Listing {
  ir,        ///< Lacuna's own IR, before and after lowering.
  llvm,      ///< LLVM's, after optimization.
  assembly,  ///< For this machine.
};

namespace detail {

struct LaunchState;

/// Records a trace on this thread, from its construction until one of its functions is called.
class LACUNA_EXPORT Launch {
 public:
  Launch(ContextState& context, const std::string& name);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch();

  void run();
  [[nodiscard]] std::string listing(Listing form);

 private:
  LaunchState* state_;
};

}  // namespace detail
}  // namespace lacuna
