// The passes that tidy the body of a parallel loop before it is lowered.
#include "codegen/passes/hoist_loads.hpp"
#include "codegen/passes/narrow_integers.hpp"
#include "codegen/passes/share_loads.hpp"
#include "codegen/passes/unroll.hpp"
#include "tests/codegen/passes/fixture.hpp"

namespace lacuna::testing {
namespace {

using namespace detail::passes;
using ::testing::HasSubstr;
using ::testing::Not;

/// @0 and @1 are arrays of floats, and @2 is one of bytes.
class LoopPass : public PassTest {
 protected:
  LoopPass() { bind(Array<float>(context, 9), Array<float>(context, 9), Array<std::uint8_t>(context, 9)); }
};

TEST_F(LoopPass, AShortLoopOfAccessesIsUnrolled) {
  EXPECT_EQ(printed(unroll_short_loops(parsed(R"({
    parallel_for 0, 9 (%i: i32) {
      for 0, 2 (%k: i32) {
        %cell: i32 = add %i, %k
        atomic.add @0 %cell, 1.0f
      }
    }
  })"))),
            normalized(R"({
    parallel_for 0, 9 (%i: i32) {
      atomic.add @0 %i, 1.0f
      %next: i32 = add %i, 1
      atomic.add @0 %next, 1.0f
    }
  })"));
}

TEST_F(LoopPass, ALongLoopIsNotUnrolled) {
  constexpr std::string_view kernel = R"({
    parallel_for 0, 9 (%i: i32) {
      for 0, 100 (%k: i32) {
        atomic.add @0 %k, 1.0f
      }
    }
  })";
  EXPECT_EQ(printed(unroll_short_loops(parsed(kernel))), normalized(kernel));
}

TEST_F(LoopPass, ALoadIsSharedOnlyUntilTheNextWriteToItsArray) {
  EXPECT_EQ(printed(share_loads(parsed(R"({
    parallel_for 0, 9 (%i: i32) {
      %a: f32 = load @0 %i
      store @1 %i, %a
      %b: f32 = load @0 %i
      store @0 0, %b
      %c: f32 = load @0 %i
      store @1 %i, %c
    }
  })"),
                                signature())),
            normalized(R"({
    parallel_for 0, 9 (%i: i32) {
      %a: f32 = load @0 %i
      store @1 %i, %a
      store @0 0, %a
      %c: f32 = load @0 %i
      store @1 %i, %c
    }
  })"));
}

TEST_F(LoopPass, AHoistedLoadLeavesItsCheckBehind) {
  EXPECT_THAT(printed(hoist_loads(parsed(R"({
    parallel_for 0, 9 (%i: i32) {
      for 0, %i (%k: i32) {
        %x: f32 = load @0 %i
        atomic.add @1 %k, %x
      }
    }
  })"),
                                  signature())),
              ::testing::ContainsRegex(R"(load\.passive @0 [^{]*for [^{]*\{\s*check @0 in_range)"));
}

TEST_F(LoopPass, IntegersAreNarrowedOnlyAsFarAsTheirValuesFit) {
  const auto with_factor = [&](int factor) {
    return printed(narrow_integers(parsed(fmt::format(R"({{
      parallel_for 0, 9 (%i: i32) {{
        %byte: u8 = load @2 %i
        %wide: i32 = cast %byte
        %product: i32 = multiply %wide, {}
        %real: f32 = cast %product
        store @0 %i, %real
      }}
    }})",
                                                      factor)),
                                   signature()));
  };
  EXPECT_THAT(with_factor(-128), HasSubstr("i16 = multiply"));
  EXPECT_THAT(with_factor(257), HasSubstr("u16 = multiply"));
  EXPECT_THAT(with_factor(258), Not(HasSubstr("16 = multiply")));
}

}  // namespace
}  // namespace lacuna::testing
