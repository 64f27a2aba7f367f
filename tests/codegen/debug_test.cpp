#include <lacuna/runtime/trace/debug.hpp>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

LACUNA_FOR_EVERY_EXECUTION(Debugging);

TEST_P(Debugging, PrintGivesEachLineInOrder) {
  std::vector<std::string> lines;
  TestContext loud({.execution = GetParam(), .print = [&](std::string_view line) { lines.emplace_back(line); }});
  kernel(loud, "report", [] {
    print("start");
    parallel_for(100'000, [](Int i) {
      if_(i % 50'000 == 1, [&] { print("{:>6} {:.1f} {} {}", -i, i * 0.5, i > 1, Vector<float, 2>(i, 0.1f)); });
    });
  })();
  EXPECT_THAT(lines, ::testing::ElementsAre("start", "    -1 0.5 false [1, 0.1]", "-50001 25000.5 true [50001, 0.1]"));
}

TEST_P(Debugging, ABadFormatIsRefusedBeforeAnythingRuns) {
  EXPECT_TRUE(throws<UsageError>([&] { run([] { print("{} {}", Int(1)); }); }, "{} {}"));
}

TEST_P(Debugging, AnAssertionNamesItself) {
  const auto check = [&](const std::string& message, int limit) {
    run([&] { parallel_for(10, [&](Int i) { assert_(i < limit, message); }); });
  };
  check("unused", 10);
  EXPECT_TRUE(throws<KernelError>([&] { check("first", 9); }, "kernel 'test'", "debug_test.cpp:", "first"));
  EXPECT_TRUE(throws<KernelError>([&] { check("second", 9); }, "second"));
}

}  // namespace
}  // namespace lacuna::testing
