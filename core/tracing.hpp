// Whether this thread is inside the lambda of a kernel or a graph. It lives here because every host operation has to
// ask.
#pragma once

#include <string_view>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

class GraphRecorder;
class Tracer;

/// What records the kernel whose lambda this thread is in, or null.
LACUNA_EXPORT Tracer*& active_tracer();

/// The graph that records this thread's launches, which then do not run; or null.
LACUNA_EXPORT GraphRecorder*& active_recorder();

/// Throws UsageError inside a graph's lambda, where `operation` would take effect once and not on each run.
LACUNA_EXPORT void require_no_recorder(std::string_view operation);

/// The same, and also inside a kernel's lambda, where `operation` would take effect before the kernel ran.
LACUNA_EXPORT void require_host(std::string_view operation);

}  // namespace lacuna::detail
