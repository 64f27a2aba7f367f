#pragma once

#include <lacuna/core/export.hpp>
#include <lacuna/core/version.h>

namespace lacuna {

/// The version of the library that the program has loaded, such as "1.2.3". LACUNA_VERSION_STRING is that of the
/// headers.
[[nodiscard]] LACUNA_EXPORT const char* version();

}  // namespace lacuna
