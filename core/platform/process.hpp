// Signals, the terminal, and other state that belongs to the whole process.
#pragma once

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstdlib>

namespace lacuna::detail {

[[nodiscard]] inline bool is_stderr_a_terminal() { return isatty(STDERR_FILENO) != 0; }

/// From now on, a write past the limit on file size fails like any other, and does not end the process.
inline void survive_file_size_limit() { std::signal(SIGXFSZ, SIG_IGN); }

/// Shields the host from a library that reseeds the C library's random numbers and replaces the handlers of SIGABRT and
/// SIGTERM. When this dies, the host has its own generator and handlers back.
class ProcessStateGuard {
 public:
  ProcessStateGuard() : host_generator_(initstate(1, generator_.data(), generator_.size())) {
    sigaction(SIGABRT, nullptr, &on_abort_);
    sigaction(SIGTERM, nullptr, &on_terminate_);
  }
  ProcessStateGuard(const ProcessStateGuard&) = delete;
  ProcessStateGuard& operator=(const ProcessStateGuard&) = delete;
  ~ProcessStateGuard() {
    sigaction(SIGABRT, &on_abort_, nullptr);
    sigaction(SIGTERM, &on_terminate_, nullptr);
    setstate(host_generator_);
  }

 private:
  alignas(std::int32_t) std::array<char, 128> generator_{};
  char* host_generator_;
  struct sigaction on_abort_{};
  struct sigaction on_terminate_{};
};

}  // namespace lacuna::detail
