#include "tests/codegen/random/guard_page_watch.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>

namespace lacuna::testing {
namespace {

// What the handler needs.
std::atomic<bool> was_touched = false;
std::string words_for_a_crash;
struct sigaction earlier_action{};
const std::uintptr_t page_size = sysconf(_SC_PAGESIZE);

void open_page(int /*signal*/, siginfo_t* fault, void* /*context*/) {
  char* const page = static_cast<char*>(fault->si_addr) - reinterpret_cast<std::uintptr_t>(fault->si_addr) % page_size;
  if (fault->si_code == SEGV_ACCERR && mprotect(page, page_size, PROT_READ | PROT_WRITE) == 0) {
    was_touched = true;
    return;
  }
  [[maybe_unused]] const auto written = write(STDERR_FILENO, words_for_a_crash.data(), words_for_a_crash.size());
  sigaction(SIGSEGV, &earlier_action, nullptr);  // the access is tried again, and meets that
}

}  // namespace

GuardPageWatch::GuardPageWatch(const std::string& last_words) {
  was_touched = false;
  words_for_a_crash = last_words + '\n';
  struct sigaction action{};
  action.sa_sigaction = open_page;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGSEGV, &action, &earlier_action);
}

GuardPageWatch::~GuardPageWatch() { sigaction(SIGSEGV, &earlier_action, nullptr); }

bool GuardPageWatch::has_seen_a_touch() const { return was_touched; }

}  // namespace lacuna::testing
