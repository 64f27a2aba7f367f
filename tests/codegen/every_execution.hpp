#pragma once

#include <gmock/gmock.h>

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>
#include <lacuna/snode/layout.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {

/// The base of suites whose tests run in the interpreter, with one lane, and fully compiled for the device under test.
class EveryExecution : public ::testing::TestWithParam<Execution> {
 protected:
  template <class Body>
  void run(Body body) {
    kernel(context, "test", std::move(body))();
    context.synchronize();
  }

  /// The value of an expression that is traced in a kernel of its own.
  template <class T, class Expression>
  T value_of(Expression expression) {
    const Scalar<T> result(context);
    run([&] { result.value() = expression(); });
    return result.read();
  }

  template <class T>
  Array<T> array_of(const std::vector<T>& values) {
    return {context, values};
  }

  TestContext context{{.execution = GetParam()}};
};

inline std::string execution_name(const ::testing::TestParamInfo<Execution>& info) {
  constexpr const char* names[] = {"simd", "scalar", "interpreter"};
  return names[static_cast<int>(info.param)];
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define LACUNA_FOR_EVERY_EXECUTION(Suite)                                                                          \
  using Suite = EveryExecution;                                                                                    \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values(Execution::simd, Execution::scalar, Execution::interpreter), \
                           execution_name)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace lacuna::testing
