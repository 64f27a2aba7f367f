// Tests that end in every way that a test can, for run_shard_test to run.
#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdlib>
#include <iostream>

namespace {

/// Stands for a fault on a GPU, after which CUDA refuses all work in the process.
bool is_process_spoiled = false;

TEST(Ends, Passing) { EXPECT_FALSE(is_process_spoiled); }

TEST(Ends, Failing) {
  is_process_spoiled = true;
  FAIL() << "the device has faulted";
}

TEST(Ends, PassingInANewProcess) { EXPECT_FALSE(is_process_spoiled); }
TEST(Ends, Skipped) { GTEST_SKIP() << "there is nothing to do"; }

TEST(Ends, Crashing) {
  std::cerr << "last words\n";
  std::abort();
}

TEST(Ends, LeavingEarly) { std::exit(0); }

TEST(Leaks, AndIsCaughtAtExit) {
  ASSERT_EQ(std::atexit([] { std::_Exit(3); }), 0);
}

TEST(Hangs, AtExit) {
  ASSERT_EQ(std::atexit([] { pause(); }), 0);
}

struct FailsToSetUp : ::testing::Test {
  static void SetUpTestSuite() { FAIL() << "there is no fixture"; }
};
struct CrashesToSetUp : ::testing::Test {
  static void SetUpTestSuite() { std::abort(); }
};
TEST_F(FailsToSetUp, SoThisCannotRun) { FAIL(); }
TEST_F(CrashesToSetUp, SoThisCannotRun) { FAIL(); }
TEST(AfterSetUp, DISABLED_IsLeftOut) { FAIL(); }

TEST(AfterSetUp, StillRuns) {
  for (int step = 0; step < 20; ++step) std::cout << "step " << step << '\n';
  FAIL() << "after much chatter";
}

TEST(Time, RunsOut) { pause(); }
TEST(Time, IsGone) { FAIL(); }

}  // namespace
