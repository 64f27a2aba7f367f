#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <lacuna/core/context.hpp>

namespace lacuna {

/// What the kernels of one name have cost, or one kind of work on matrices. The name of such work is in parentheses, as
/// in "(factorization)". Its `launches` are calls, and its time includes whatever it runs. Times are wall-clock times.
struct KernelProfile {
  std::string name;
  std::int64_t launches = 0;  ///< including launches by graphs
  double seconds = 0;         ///< running, without tracing and compiling
  std::int64_t compiles = 0;  ///< including loads from the cache folder
  double compile_seconds = 0;
};

/// All that was compiled or run since the context was made or its profile was reset, in order of decreasing running
/// time. Safe from any thread, as is each function here.
[[nodiscard]] LACUNA_EXPORT std::vector<KernelProfile> profile(Context& context);

/// For each parallel loop of the kernel that was last compiled under this name: how it is run, and why no faster way
/// applies. The wording is for people, and may change.
[[nodiscard]] LACUNA_EXPORT std::vector<std::string> profile_loops(Context& context, const std::string& kernel);

/// Also empties the timeline.
LACUNA_EXPORT void reset_profile(Context& context);

/// From now on, also notes when and on which thread each thing in the profile happens, in place of any earlier events.
/// Only the latest `most_events` are kept. They take 32 bytes each, which count against the memory limit at once.
/// Throws UsageError unless the count is positive, and MemoryError.
LACUNA_EXPORT void start_timeline(Context& context, std::int64_t most_events = 1 << 18);

/// Drops the events and frees their memory.
LACUNA_EXPORT void stop_timeline(Context& context);

/// Saves the timeline so far as JSON, which Perfetto and chrome://tracing open. Returns how many earlier events did not
/// fit. The file appears whole or not at all. Throws UsageError unless the timeline is on, and FileError.
LACUNA_EXPORT std::int64_t write_chrome_trace(const std::filesystem::path& path, Context& context);

}  // namespace lacuna
