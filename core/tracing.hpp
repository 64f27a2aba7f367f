// Whether this thread is inside a kernel's lambda. It lives here because every host operation has to ask.
#pragma once

#include <string_view>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

class Trace;

/// The trace that this thread is recording, or null.
LACUNA_EXPORT Trace*& active_trace();

/// Throws UsageError inside a kernel's lambda, where `operation` would take effect before the kernel ran.
LACUNA_EXPORT void require_host(std::string_view operation);

}  // namespace lacuna::detail
