// One test body serves every device. LACUNA_TEST_DEVICE says which this run is for: "cpu" (the default), "cuda", or
// "simulator", which is CUDA with the driver of tests/simulator on the library path.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

#include <lacuna/core/context.hpp>

namespace lacuna::testing {

inline std::string_view test_device_name() {
  const char* name = std::getenv("LACUNA_TEST_DEVICE");
  return name != nullptr ? name : "cpu";
}

inline Device test_device() { return test_device_name() == "cpu" ? Device::cpu : Device::cuda; }
inline bool on_cuda() { return test_device() == Device::cuda; }
inline bool on_simulator() { return test_device_name() == "simulator"; }

/// A context on the device under test. The executions that exist only on the CPU stay there, as references.
/// LACUNA_TEST_CACHE can name a folder in which the tests of a suite share their compiled kernels, from run to run too.
class TestContext : public Context {
 public:
  explicit TestContext(ContextOptions options = {}) : Context(on_test_device(std::move(options))) {}

 private:
  static ContextOptions on_test_device(ContextOptions options) {
    if (options.execution == Execution::simd) options.device = test_device();
    const char* const caches = std::getenv("LACUNA_TEST_CACHE");
    const ::testing::TestSuite* const suite = ::testing::UnitTest::GetInstance()->current_test_suite();
    if (caches != nullptr && suite != nullptr && options.cache_folder.empty())
      options.cache_folder = std::string(caches) + "/" + suite->name();
    return options;
  }
};

}  // namespace lacuna::testing

/// Skips a test whose subject exists on one device only.
#define LACUNA_ONLY_ON(device) \
  if (::lacuna::testing::test_device() != (device)) GTEST_SKIP() << "this is about another device"
