#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>

namespace lacuna::detail {

/// The lowest limit on memory among a process's control groups and those above them, or the highest number if there is
/// none. `membership` lists the groups as NUMBER:CONTROLLERS:PATH, with no controllers in version 2 of control groups.
inline std::int64_t container_memory_limit(const std::filesystem::path& membership = "/proc/self/cgroup",
                                           const std::filesystem::path& groups = "/sys/fs/cgroup") {
  std::int64_t lowest = INT64_MAX;
  std::ifstream lines(membership);
  std::string number;
  std::string controllers;
  for (std::string path;
       std::getline(lines, number, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (!controllers.empty() && controllers != "memory") continue;
    const char* const file = controllers.empty() ? "memory.max" : "memory.limit_in_bytes";
    // A container may have its own group mounted as the top one, and then the longer paths do not exist.
    for (std::filesystem::path group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      std::int64_t limit = 0;
      if (std::ifstream(groups / controllers / group / file) >> limit) lowest = std::min(lowest, limit);
      if (group.empty()) break;
    }
  }
  return lowest;
}

}  // namespace lacuna::detail
