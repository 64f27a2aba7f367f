#include "codegen/passes/races.hpp"

#include "tests/codegen/passes/fixture.hpp"

namespace lacuna::testing {
namespace {

using ::testing::HasSubstr;

/// @0 is the array x, and @1 the array y.
class RacePass : public PassTest {
 protected:
  RacePass() { bind(Array<int>(context, 9, {.name = "x"}), Array<int>(context, 9, {.name = "y"})); }

  /// The refusal of a loop over %i with this body, or "accepted".
  [[nodiscard]] std::string verdict(std::string_view body, std::string_view options = "") const {
    const auto kernel = parsed(fmt::format("{{\nparallel_for{} 0, 8 (%i: i32) {{{}\n}}\n}}", options, body));
    try {
      detail::passes::refuse_races(kernel, trace);
      return "accepted";
    } catch (const UsageError& error) {
      return error.what();
    }
  }
};

TEST_F(RacePass, AnIterationMayReadAndWriteItsOwnElement) {
  EXPECT_EQ(verdict(R"(
    %x: i32 = load @0 %i
    store @0 %i, %x
    atomic.add @0 %i, 1)"),
            "accepted");
}

TEST_F(RacePass, ReadingWhatANeighbourWritesIsRefusedUnlessVouchedFor) {
  constexpr std::string_view shift = R"(
    %next: i32 = add %i, 1
    %x: i32 = load @0 %next
    store @0 %i, %x)";
  EXPECT_THAT(verdict(shift), HasSubstr("writes array 'x' of 9 elements where another iteration may read it"));
  EXPECT_EQ(verdict(shift, ".independent"), "accepted");
}

TEST_F(RacePass, ANeighbourOfAnotherArrayMayBeRead) {
  EXPECT_EQ(verdict(R"(
    %next: i32 = add %i, 1
    %y: i32 = load @1 %next
    store @0 %i, %y)"),
            "accepted");
}

TEST_F(RacePass, StoresThatOverlapAreRefused) {
  EXPECT_THAT(verdict(R"(
    %next: i32 = add %i, 1
    store @1 %i, 1
    store @1 %next, 2)"),
              HasSubstr("writes array 'y' of 9 elements where another iteration may also write it"));
}

TEST_F(RacePass, AtomicsMayMeetOnlyIfTheyCommute) {
  EXPECT_EQ(verdict(R"(
    atomic.add @0 %i, 1
    atomic.add @0 0, 1)"),
            "accepted");
  EXPECT_THAT(verdict(R"(
    atomic.add @0 %i, 1
    atomic.min @0 0, 1)"),
              HasSubstr("may also write it"));
}

TEST_F(RacePass, AFlagMayBeRaisedButNotReadToo) {
  EXPECT_EQ(verdict(R"(
    store @0 0, 1)"),
            "accepted");
  EXPECT_THAT(verdict(R"(
    store @0 0, 1
    %flag: i32 = load @0 0
    store @1 %i, %flag)"),
              HasSubstr("may read it"));
}

}  // namespace
}  // namespace lacuna::testing
