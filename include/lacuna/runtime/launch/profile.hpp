#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <lacuna/core/context.hpp>

namespace lacuna {

/// What the kernels of one name have cost. Times are wall-clock times.
struct KernelProfile {
  std::string name;
  std::int64_t launches = 0;  ///< including launches by graphs
  double seconds = 0;         ///< running, without tracing and compiling
  std::int64_t compiles = 0;  ///< including loads from the cache folder
  double compile_seconds = 0;
};

/// Each kernel that was compiled or launched since the context was made or its profile was reset, in order of
/// decreasing running time. Safe from any thread, as is `reset_profile`.
[[nodiscard]] LACUNA_EXPORT std::vector<KernelProfile> profile(Context& context);

/// For each parallel loop of the kernel that was last compiled under this name: how it is run, and why no faster way
/// applies. The wording is for people, and may change.
[[nodiscard]] LACUNA_EXPORT std::vector<std::string> profile_loops(Context& context, const std::string& kernel);

LACUNA_EXPORT void reset_profile(Context& context);

}  // namespace lacuna
