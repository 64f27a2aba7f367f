// The host's state neither changes Lacuna's results nor is changed by it.
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <tbb/task_group.h>
#include <ucontext.h>

#include <cfenv>
#include <fstream>
#include <sstream>

#include "core/memory.hpp"
#include "core/platform/container_memory.hpp"
#include "tests/embedding/simulation.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {
namespace {

TEST(Guest, FinishesItsWorkInACancelledTask) {
  for (const bool use_host_arena : {true, false}) {
    Context context({.use_host_arena = use_host_arena});
    tbb::task_group group;
    group.run_and_wait([&] {
      group.cancel();
      EXPECT_NEAR(simulate(context, 40'000), -10'000, 1e-6);
    });
  }
}

TEST(Guest, NeitherFollowsNorChangesTheHostsFloatingPointMode) {
  constexpr int size = 1 << 20;
  for (const int threads : {1, 2}) {
    Context context({.threads = threads});
    const Array<float> x(context, size);
    const auto invert = kernel(context, "invert", [&] {
      for_each(x, [&](Int i) { if_(i % 8 > 0, [&] { x[i] = 1 / cast<float>(3 * (i % 8)); }); });
    });
    std::fenv_t before;
    std::feholdexcept(&before);
    std::fesetround(FE_DOWNWARD);
    feenableexcept(FE_DIVBYZERO | FE_INVALID);
    invert();
    const bool is_unchanged = std::fegetround() == FE_DOWNWARD && std::fetestexcept(FE_DIVBYZERO) == 0;
    std::fesetenv(&before);
    EXPECT_TRUE(is_unchanged);
    EXPECT_EQ(std::ranges::count(x.to_vector(), 0x1.555556p-2F), size / 8);
  }
}

TEST(Guest, CompilesAndDifferentiatesOnASmallStack) {
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
  GTEST_SKIP() << "sanitizers need far more stack";
#endif
#endif
  static double slope = 0;
  const auto job = [] {
    Context context;
    slope = simulate(context, 40);
  };
  // As a job system's fiber has it, with a page below that cannot be touched.
  constexpr std::int64_t stack_bytes = 64 << 10;
  const detail::Allocation stack(std::make_shared<detail::MemoryBudget>(0, 0, /*guard_pages=*/true), stack_bytes,
                                 "a stack", detail::Contents::undefined);
  ucontext_t caller{};
  ucontext_t fiber{};
  ASSERT_EQ(getcontext(&fiber), 0);
  fiber.uc_stack = {.ss_sp = stack.data(), .ss_size = stack_bytes};
  fiber.uc_link = &caller;
  makecontext(&fiber, job, 0);
  ASSERT_EQ(swapcontext(&caller, &fiber), 0);
  EXPECT_NEAR(slope, -10, 1e-9);
}

/// A library's thread-local storage is taken out of every thread's stack, and OpenBLAS has 60 KiB of it.
TEST(Guest, LoadsNoOptionalBackEndUnasked) {
  Context context;
  EXPECT_NEAR(simulate(context, 40), -10, 1e-9);
  std::stringstream mappings;
  mappings << std::ifstream("/proc/self/maps").rdbuf();
  EXPECT_NE(mappings.str().find("libtbb"), std::string::npos);
  for (const char* name : {"libcholmod", "libumfpack", "blas"})
    EXPECT_EQ(mappings.str().find(name), std::string::npos) << name;
}

TEST(Guest, RefusesToCompileWithTooLittleMemoryAndCompilesLater) {
  Context context({.threads = 1});
  const auto root = kernel(context, "root", [](Float x) { return sqrt(x); });
  std::int64_t pages = 0;
  if (!(std::ifstream("/proc/self/statm") >> pages)) GTEST_SKIP() << "the size of the process is unknown without /proc";
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &before), 0);
  const rlimit tight{static_cast<rlim_t>(pages * sysconf(_SC_PAGESIZE) + (100 << 20)), before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &tight), 0);
  const auto refusal = throws<MemoryError>([&] { root(4.0F); }, "kernel 'root'", "compiling");
  ASSERT_EQ(setrlimit(RLIMIT_AS, &before), 0);
  EXPECT_TRUE(refusal);
  EXPECT_EQ(root(4.0F), 2);
}

TEST(Guest, TakesTheLowestLimitOfTheContainersAroundIt) {
  const ScratchFolder folder;
  const auto limit = [&](const std::string& membership) {
    write_file(folder / "membership", membership);
    return detail::container_memory_limit(folder / "membership", folder / "groups");
  };
  std::filesystem::create_directories(folder / "groups/pod/job");
  std::filesystem::create_directories(folder / "groups/memory");
  write_file(folder / "groups/pod/memory.max", "5000\n");
  write_file(folder / "groups/pod/job/memory.max", "max\n");
  write_file(folder / "groups/memory/memory.limit_in_bytes", "7000\n");
  EXPECT_EQ(limit("0::/pod/job\n"), 5000);
  EXPECT_EQ(limit("5:cpu:/pod\n4:memory:/hidden/by/the/container\n"), 7000);
  EXPECT_EQ(limit("0::/\n"), INT64_MAX);
  EXPECT_EQ(Context().memory_limit(),
            std::min(detail::container_memory_limit(), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)));
}

}  // namespace
}  // namespace lacuna::testing
