#include "core/platform/compiler_support.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <csignal>
#include <exception>

#include "core/fail.hpp"
#include "core/platform/floating_point.hpp"

namespace lacuna::detail {
namespace {

struct Job {
  const std::function<void()>& work;
  std::exception_ptr failure{};
};

void* run_job(void* argument) {
  Job& job = *static_cast<Job*>(argument);
  const DefaultFloatingPoint mode;
  try {
    job.work();
  } catch (...) {
    job.failure = std::current_exception();
  }
  return nullptr;
}

}  // namespace

void on_compiler_thread(const std::function<void()>& work) {
  constexpr std::size_t stack_bytes = 16 << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  // The host's signals are for its own threads.
  sigset_t every_signal;
  sigfillset(&every_signal);
  pthread_attr_setsigmask_np(&attributes, &every_signal);

  Job job{work};
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run_job, &job);
  pthread_attr_destroy(&attributes);
  if (error != 0) fail<MemoryError>("compiling needs a thread, and the system has no more to give");
  pthread_join(thread, nullptr);
  if (job.failure) std::rethrow_exception(job.failure);
}

void* find_symbol_beside(const void* neighbor, const std::string& symbol) {
  Dl_info library{};
  void* const handle = dladdr(neighbor, &library) != 0 ? dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (handle == nullptr) return nullptr;
  void* const address = dlsym(handle, symbol.c_str());
  dlclose(handle);
  return address;
}

}  // namespace lacuna::detail
