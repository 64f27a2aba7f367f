#pragma once

#include <string>
#include <string_view>

namespace lacuna::simulator {

/// Refuses a module, with the log as the message, unless the toolkit's `ptxas` assembles it for that architecture.
/// Modules that have passed are remembered in the build tree, for all processes.
void require_assembler_accepts(std::string_view ptx, const std::string& architecture);

}  // namespace lacuna::simulator
