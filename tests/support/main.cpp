#include <gmock/gmock.h>

#include <iostream>
#include <memory>

#include <lacuna/core/error.hpp>

#include "tests/support/device.hpp"

namespace {

using lacuna::testing::TestContext;

/// Opening a GPU takes far longer than most tests, so it stays open between them.
class OpenGpu : public ::testing::EmptyTestEventListener {
 public:
  OpenGpu() { std::cout << "Running on " << context_->device_name() << '\n'; }

  void OnTestProgramEnd(const ::testing::UnitTest& /*tests*/) override { context_.reset(); }

 private:
  std::unique_ptr<TestContext> context_ = std::make_unique<TestContext>();
};

}  // namespace

int main(int count, char** arguments) {
  ::testing::InitGoogleMock(&count, arguments);
  if (lacuna::testing::test_device_name() == "cuda" && !GTEST_FLAG_GET(list_tests)) {
    // After a fault on the device, CUDA refuses all work in the process. tests/runner/run_shard starts another.
    GTEST_FLAG_SET(fail_fast, true);
    try {
      ::testing::UnitTest::GetInstance()->listeners().Append(new OpenGpu);
    } catch (const lacuna::DeviceError& error) {
      constexpr int skipped = 77;
      std::cout << "Skipped: " << error.what() << '\n';
      return skipped;
    }
  }
  return RUN_ALL_TESTS();
}
