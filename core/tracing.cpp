#include "core/tracing.hpp"

#include "core/fail.hpp"

namespace lacuna::detail {

Tracer*& active_tracer() {
  thread_local Tracer* trace = nullptr;
  return trace;
}

GraphRecorder*& active_recorder() {
  thread_local GraphRecorder* recorder = nullptr;
  return recorder;
}

void require_no_recorder(std::string_view operation) {
  if (active_recorder() == nullptr) return;
  fail("{} is a host operation and cannot be part of a graph; do it in a kernel, or outside the graph", operation);
}

void require_host(std::string_view operation) {
  if (active_tracer() == nullptr) return require_no_recorder(operation);
  fail("{} is a host operation and cannot run inside a kernel; move it before or after the launch", operation);
}

}  // namespace lacuna::detail
