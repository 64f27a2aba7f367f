// This file is part of lacuna_io, not of lacuna_core, since it must be unloaded just before OpenVDB.
//
// OpenVDB may be linked to log4cplus, which starts threads as it loads and waits for them as it unloads. A forked child
// has none of those threads, so it would wait for ever in `exit`. Stopping them early would break a host that logs
// through them. So a child's `exit` runs as usual until it has unloaded lacuna_io, and ends there, before
// OpenVDB and log4cplus are unloaded.
#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <optional>

namespace lacuna::detail {
namespace {

class ForkedExit {
 public:
  ForkedExit() {
    const bool has_thread_pool = dlsym(RTLD_DEFAULT, "_ZN9log4cplus18shutdownThreadPoolEv") != nullptr;
    if (has_thread_pool) pthread_atfork(nullptr, nullptr, [] { on_exit(note_status, nullptr); });
  }
  ForkedExit(const ForkedExit&) = delete;
  ForkedExit& operator=(const ForkedExit&) = delete;

  ~ForkedExit() {
    if (!child_status) return;
    std::cout.flush();
    std::clog.flush();
    std::wcout.flush();
    std::wclog.flush();
    std::fflush(nullptr);
    _exit(*child_status);
  }

 private:
  static void note_status(int status, void* /*argument*/) { child_status = status; }

  static inline std::optional<int> child_status;
};

const ForkedExit forked_exit;

}  // namespace
}  // namespace lacuna::detail
