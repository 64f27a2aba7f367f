#pragma once

#include <string>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

/// The reason why a CPU context cannot use the memory at this address; empty if it can. Only the NVIDIA driver can
/// tell. The driver is asked only if the process has loaded it, since otherwise no GPU memory is in the address space.
[[nodiscard]] LACUNA_EXPORT std::string objection_on_host(const void* address);

}  // namespace lacuna::detail
