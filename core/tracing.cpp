#include "core/tracing.hpp"

#include "core/fail.hpp"

namespace lacuna::detail {

Trace*& active_trace() {
  thread_local Trace* trace = nullptr;
  return trace;
}

void require_host(std::string_view operation) {
  if (active_trace() == nullptr) return;
  fail("{} is a host operation and cannot run inside a kernel; move it before or after the launch", operation);
}

}  // namespace lacuna::detail
