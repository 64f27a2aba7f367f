#include "codegen/launch/compiler_thread.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <csignal>
#include <exception>

#include "core/fail.hpp"
#include "core/floating_point.hpp"
#include "core/memory.hpp"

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

void require_room_to_compile(std::int64_t instructions) {
  // Most of the fixed part is address space, which the C library reserves for a thread's heap.
  const std::int64_t bytes = (std::int64_t{160} << 20) + instructions * (16 << 10);
  void* const room = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (room == MAP_FAILED)
    fail<MemoryError>("compiling may need {}, and the system has no more memory to give", format_bytes(bytes));
  munmap(room, bytes);
}

}  // namespace lacuna::detail
