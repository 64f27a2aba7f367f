#pragma once

#include "io/input_file.hpp"
#include "io/team.hpp"

namespace lacuna::detail::restart {

/// Collective. Throws FileError unless all ranks have the same file, and its checksum is right. Each rank reads one
/// stretch of it. The file's position stays as it is.
void verify_checksum(InputFile& file, const Team& team);

}  // namespace lacuna::detail::restart
