#include <gtest/gtest.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <thread>

#include "tests/embedding/simulation.hpp"

namespace lacuna::testing {
namespace {

constexpr int cells = 40'000;

TEST(Host, RunsTwoContextsOnTwoThreads) {
  const auto work = [](int n) {
    Context context;
    for (int run = 0; run < 3; ++run) EXPECT_NEAR(simulate(context, n), -n / 4.0, 1e-6);
  };
  const std::jthread other(work, cells);
  work(cells / 2);
}

void simulate_in_tasks(const ContextOptions& options) {
  Context context(options);
  tbb::task_arena(2).execute([&] {
    tbb::parallel_for(0, 8, [&](int job) { EXPECT_NEAR(simulate(context, cells + job), -(cells + job) / 4.0, 1e-6); });
  });
}

TEST(Host, CallsFromItsOwnTasks) { simulate_in_tasks({}); }

TEST(Host, CallsFromItsOwnTasksAndLendsItsArena) { simulate_in_tasks({.use_host_arena = true}); }

TEST(Host, ThrowsInOneTaskWhileAnotherUsesItsArena) {
  Context context({.use_host_arena = true});
  Layout<1> layout;
  const auto u = layout.root().hash().pointer(4).bitmasked(8).place<int>("u");
  const Tree<1> tree = layout.finalize(context);
  kernel(context, "seed", [&] { parallel_for(cells, [&](Int i) { u[3 * i] = 1; }); })();
  const auto total = kernel(context, "total", [&] {
    Int sum = 0;
    for_each(u, [&](Int i) { sum += u[i]; });
    return sum;
  });
  tbb::task_group group;
  const auto work = [&] {
    group.run([] { throw std::runtime_error("the host's own"); });
    // With no second thread, that task cannot run before this one ends.
    for (int turn = 0; turn < 1000 && !tbb::is_current_task_group_canceling(); ++turn)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_EQ(total(), cells);
    EXPECT_NEAR(simulate(context, cells), -cells / 4.0, 1e-6);
  };
  EXPECT_THROW(tbb::task_arena(2).execute([&] { group.run_and_wait(work); }), std::runtime_error);
  EXPECT_EQ(total(), cells);
}

}  // namespace
}  // namespace lacuna::testing
