// The JSON form of Chrome's Trace Event Format.
#pragma once

#include <filesystem>

#include "core/timeline.hpp"

namespace lacuna::detail {

/// Compresses the file if its name ends in ".gz". Throws FileError.
void save_chrome_trace(const std::filesystem::path& path, const Timeline::History& history);

}  // namespace lacuna::detail
