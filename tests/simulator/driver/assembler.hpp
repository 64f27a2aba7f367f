#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace lacuna::simulator {

/// Refuses a module, with the log as the message, unless the toolkit's `ptxas` assembles it for that architecture.
void require_assembler_accepts(std::string_view ptx, const std::string& architecture);

/// Leaves the module in the folder, named by its content, for `assemble_ptx` to check later together with many others.
void keep_for_assembler(std::string_view ptx, const std::filesystem::path& folder);

}  // namespace lacuna::simulator
