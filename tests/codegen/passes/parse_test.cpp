#include "tests/codegen/passes/fixture.hpp"

namespace lacuna::testing {
namespace {

using ParsedIr = PassTest;

TEST_F(ParsedIr, PrintsAsItWasWritten) {
  bind(Array<std::int64_t, 2>(context, {2, 2}));
  const std::string text = R"({
  %0: i32 = extent @0 [1]
  %1: f32 = parallel_for.independent 0, %0 (%2: i32) {
    %3: bool = less %2, 3
    check divisor %3
    %4: f32 = if %3 {
      yield -1.5f
    } else {
      atomic.min.passive @0 1, %2, -7
      yield 2.0f
    }
    %5: f64 = while 0.25 (%6: f64) {
      yield %6, false
    } do (%7: f64) {
      yield %7
    }
    reduce.max [0] %4
  }
}
)";
  EXPECT_EQ(normalized(text), text);
}

TEST_F(ParsedIr, AMistakeIsRefusedAtItsLine) {
  EXPECT_THAT([&] { (void)parsed("{\n%a: i32 = add 1, 2\n%b: i32 = add %a, %c\n}"); },
              ::testing::ThrowsMessage<std::invalid_argument>("line 3: expected a value that is defined, not '%c'"));
  bind(Array<float>(context, 2));
  for (const std::string line : {"store @0 0, 1.0x", "atomic @0 0, 1.0f", "atomic.mni @0 0, 1.0f", "store @7 0, 1.0f",
                                 "store 0, 1.0f", "%a: i32 = add 1, 2"}) {
    EXPECT_THAT([&] { (void)parsed("{\n%a: i32 = add 1, 2\n" + line + "\n}"); },
                ::testing::ThrowsMessage<std::invalid_argument>(::testing::StartsWith("line 3")))
        << line;
  }
  EXPECT_THROW((void)parsed("{\n%a: f32 = add 1, 2\n}"), InternalError);
}

}  // namespace
}  // namespace lacuna::testing
