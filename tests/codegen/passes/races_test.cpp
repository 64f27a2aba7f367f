#include "codegen/analysis/races.hpp"

#include "tests/codegen/passes/fixture.hpp"

namespace lacuna::testing {
namespace {

using ::testing::HasSubstr;

/// @0 is the array x, and @1 the array y.
class RacePass : public PassTest {
 protected:
  RacePass() { bind(Array<int>(context, 9, {.name = "x"}), Array<int>(context, 9, {.name = "y"})); }

  /// "safe", "checked", or the refusal, for a loop over %i with this body. %n and %m are numbers of the launch.
  [[nodiscard]] std::string verdict(std::string_view body, std::string_view loop = " 0, %n (%i: i32)") const {
    auto kernel = parsed(
        fmt::format("{{\n%n: i32 = parameter [0]\n%m: i32 = parameter [1]\nparallel_for{} {{{}\n}}\n}}", loop, body));
    try {
      detail::passes::classify_races(kernel, signature());
      return kernel.body.body.back().attributes.is_checked ? "checked" : "safe";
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
            "safe");
}

TEST_F(RacePass, ReadingWhatANeighbourWritesIsRefusedUnlessVouchedFor) {
  constexpr std::string_view shift = R"(
    %next: i32 = add %i, 1
    %x: i32 = load @0 %next
    store @0 %i, %x)";
  EXPECT_THAT(verdict(shift), HasSubstr("writes array 'x' of 9 elements where another iteration may read it"));
  EXPECT_EQ(verdict(shift, ".independent 0, %n (%i: i32)"), "safe");
}

TEST_F(RacePass, ANeighbourOfAnotherArrayMayBeRead) {
  EXPECT_EQ(verdict(R"(
    %next: i32 = add %i, 1
    %y: i32 = load @1 %next
    store @0 %i, %y)"),
            "safe");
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
            "safe");
  EXPECT_EQ(verdict(R"(
    atomic.add @0 %i, 1
    atomic.min @0 0, 1)"),
            "checked");
}

TEST_F(RacePass, AFlagMayBeRaisedButNotReadToo) {
  EXPECT_EQ(verdict(R"(
    store @0 0, 1)"),
            "safe");
  EXPECT_THAT(verdict(R"(
    store @0 0, 1
    %flag: i32 = load @0 0
    store @1 %i, %flag)"),
              HasSubstr("may read it"));
}

/// Reads x at %from, and stores that at %to.
std::string copying(std::string_view indices) {
  return fmt::format("{}\n%x: i32 = load @0 %from\nstore @0 %to, %x", indices);
}

TEST_F(RacePass, StridesKeepIterationsApartOrBringThemTogether) {
  EXPECT_EQ(verdict(copying(R"(
    %from: i32 = multiply %i, 2
    %to: i32 = add %from, 1)")),
            "safe");
  EXPECT_EQ(verdict(copying(R"(
    %from: i32 = shift_left %i, 1
    %to: i32 = add %from, 3)")),
            "safe");
  EXPECT_THAT(verdict(copying(R"(
    %from: i32 = multiply %i, 2
    %to: i32 = add %from, 2)")),
              HasSubstr("may read it"));
}

TEST_F(RacePass, HalvesAreApartOnlyIfTheLoopEndsInTime) {
  const std::string halves = copying(R"(
    %from: i32 = add %i, 0
    %to: i32 = add %i, %n)");
  EXPECT_EQ(verdict(halves), "safe");
  EXPECT_EQ(verdict(halves, " 0, %m (%i: i32)"), "checked");
}

TEST_F(RacePass, RowsOfARunTimeWidthAreApartOnlyIfNoneIsLonger) {
  const std::string flattened = copying(R"(
    %row: i32 = multiply %i, %m
    %from: i32 = add %row, %j
    %to: i32 = add %j, %row)");
  EXPECT_EQ(verdict(flattened, " 0, 0, %n, %m (%i: i32, %j: i32)"), "safe");
  EXPECT_EQ(verdict(flattened, " 0, -1, %n, %m (%i: i32, %j: i32)"), "checked");
}

TEST_F(RacePass, AnInnerLoopMayFillItsOwnRunOfElements) {
  const auto run_of = [](int length) {
    return fmt::format(R"(
      %first: i32 = multiply %i, 4
      %end: i32 = add %first, {}
      for %first, %end (%k: i32) {{
        %x: i32 = load @0 %k
        store @0 %k, %x
      }})",
                       length);
  };
  EXPECT_EQ(verdict(run_of(4)), "safe");
  EXPECT_EQ(verdict(run_of(5)), "checked");
}

TEST_F(RacePass, GatheredIndicesAndConditionsAreLeftToTheRun) {
  EXPECT_EQ(verdict(copying(R"(
    %from: i32 = load @1 %i
    %to: i32 = add %from, 0)")),
            "checked");
  EXPECT_EQ(verdict(R"(
    %colour: i32 = load @1 %i
    %is_red: bool = equal %colour, 0
    if %is_red {
      %next: i32 = add %i, 1
      %x: i32 = load @0 %next
      store @0 %i, %x
    })"),
            "checked");
}

TEST_F(RacePass, ATestOfParityKeepsNeighboursApart) {
  const auto under = [&](std::string_view remainder, std::string_view test, int step, int begin = 0) {
    return verdict(fmt::format(R"(
      %sum: i32 = add %i, %m
      %rest: i32 = {}
      %is_red: bool = {}
      if %is_red {{
        %next: i32 = add %i, {}
        %x: i32 = load @0 %next
        store @0 %i, %x
      }})",
                               remainder, test, step),
                   fmt::format(" {}, %n (%i: i32)", begin));
  };
  EXPECT_EQ(under("and %sum, 1", "equal %rest, 0", 1), "safe");
  EXPECT_EQ(under("remainder %i, 2", "equal %m, %rest", -3), "safe");
  EXPECT_EQ(under("remainder %sum, 2", "not_equal %rest, 0", 1), "safe");
  EXPECT_EQ(under("remainder %i, 2", "not_equal %rest, 1", 1), "safe");
  EXPECT_EQ(under("remainder %i, 4", "equal %rest, 1", 2), "safe");

  EXPECT_EQ(under("and %i, 1", "equal %rest, 0", 2), "checked");
  EXPECT_EQ(under("and %i, 2", "equal %rest, 0", 1), "checked");
  EXPECT_EQ(under("and %i, 1", "not_equal %rest, %m", 1), "checked");
  EXPECT_EQ(under("remainder %i, 4", "not_equal %rest, 0", 1), "checked");
  EXPECT_EQ(under("remainder %i, 2", "not_equal %rest, 1", 1, -5), "checked");
}

TEST_F(RacePass, AVectorThatTwoIterationsMayStoreIsChecked) {
  bind(Array<Eigen::Vector2i>(context, 9));
  const auto storing = [&](std::string_view index_and_value) {
    return verdict(fmt::format("\n%to: i32 = load @1 %i\nstore @2 {}", index_and_value));
  };
  EXPECT_EQ(storing("%to, %i, %i"), "checked");
  EXPECT_EQ(storing("%i, %to, %to"), "safe");
  EXPECT_EQ(storing("%to, %m, 0"), "safe");
  EXPECT_EQ(verdict("\n%slot: i32 = fetch.add @1 0, 1\nstore @2 %slot, %i, %i"), "safe");
  EXPECT_EQ(verdict("\n%slot: i32 = fetch.add @1 %i, 1\nstore @2 %slot, %i, %i"), "checked");
}

}  // namespace
}  // namespace lacuna::testing
