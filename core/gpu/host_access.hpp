#pragma once

#include <string>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

/// Why a CPU context cannot use the memory at this address, or nothing if it can. Only the NVIDIA driver can tell, and
/// this asks it only if the process has loaded it: otherwise no memory of a GPU is in the address space.
[[nodiscard]] LACUNA_EXPORT std::string objection_on_host(const void* address);

}  // namespace lacuna::detail
