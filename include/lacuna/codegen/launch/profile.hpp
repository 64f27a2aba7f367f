#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <lacuna/core/context.hpp>

namespace lacuna {

/// What the kernels of one name have cost. Times are by the clock on the wall.
struct KernelProfile {
  std::string name;
  std::int64_t launches = 0;  ///< from graphs too
  double seconds = 0;         ///< running, without tracing and compiling
  std::int64_t compiles = 0;  ///< from the cache folder too
  double compile_seconds = 0;
};

/// Each kernel that was compiled or launched since the context was made or its profile was reset, with the one that ran
/// longest first. Safe from any thread, as is `reset_profile`.
[[nodiscard]] LACUNA_EXPORT std::vector<KernelProfile> profile(Context& context);

LACUNA_EXPORT void reset_profile(Context& context);

}  // namespace lacuna
