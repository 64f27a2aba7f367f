#include "codegen/passes/contention.hpp"

#include "tests/codegen/passes/fixture.hpp"

namespace lacuna::testing {
namespace {

/// @0 is an array of floats, @1 one of integers, and @2 a scalar.
class ContentionPass : public PassTest {
 protected:
  ContentionPass() { bind(Array<float>(context, 9), Array<int>(context, 9), Scalar<float>(context)); }

  void expect_change(std::string_view before, std::string_view after) const {
    EXPECT_EQ(printed(detail::passes::remove_contention(parsed(before), signature())), normalized(after));
  }
  void expect_no_change(std::string_view text) const { expect_change(text, text); }
};

TEST_F(ContentionPass, AnAtomicOnAScalarBecomesAReduction) {
  expect_change(R"({
    parallel_for 0, 9 (%i: i32) {
      %x: f32 = load @0 %i
      atomic.max @2 %x
    }
  })",
                R"({
    %highest: f32 = parallel_for 0, 9 (%i: i32) {
      %x: f32 = load @0 %i
      reduce.max [0] %x
    }
    atomic.max @2 %highest
  })");
}

TEST_F(ContentionPass, AFixedElementIsTouchedOnlyIfSomeIterationDidSo) {
  expect_change(R"({
    parallel_for 0, 9 (%i: i32) {
      atomic.add @1 4, %i
    }
  })",
                R"({
    %sum: i32, %any: bool = parallel_for 0, 9 (%i: i32) {
      reduce.add [0] %i
      reduce.max [1] true
    }
    if %any {
      atomic.add @1 4, %sum
    }
  })");
}

TEST_F(ContentionPass, AnAtomicOnAnIterationsOwnElementBecomesALoadAndAStore) {
  expect_change(R"({
    parallel_for 0, 9 (%i: i32) {
      atomic.add @0 %i, 2.0f
    }
  })",
                R"({
    parallel_for 0, 9 (%i: i32) {
      %old: f32 = load @0 %i
      %new: f32 = add %old, 2.0f
      store @0 %i, %new
    }
  })");
}

TEST_F(ContentionPass, AScalarThatIsOnlyReadIsLoadedBeforeTheLoop) {
  expect_change(R"({
    parallel_for 0, 9 (%i: i32) {
      %x: f32 = load @2
      store @0 %i, %x
    }
  })",
                R"({
    %x: f32 = load @2
    parallel_for 0, 9 (%i: i32) {
      store @0 %i, %x
    }
  })");
}

TEST_F(ContentionPass, AProductStaysAtomicEvenAtAFixedPlace) {
  expect_no_change(R"({
    parallel_for 0, 9 (%i: i32) {
      atomic.multiply @2 2.0f
    }
  })");
}

TEST_F(ContentionPass, AtomicsStayWhereNeighboursMeet) {
  expect_no_change(R"({
    parallel_for 0, 8 (%i: i32) {
      atomic.add @0 %i, 1.0f
      %next: i32 = add %i, 1
      atomic.add @0 %next, 1.0f
    }
  })");
}

TEST_F(ContentionPass, AtomicsStayAtAGatheredIndexAndAtAFixedOneBesideIt) {
  expect_no_change(R"({
    parallel_for 0, 9 (%i: i32) {
      %to: i32 = load @1 %i
      atomic.add @0 %to, 1.0f
      atomic.max @0 3, 1.0f
    }
  })");
}

TEST_F(ContentionPass, AtomicsStayWhereTheIndexLeavesOutAnAxisOfTheLoop) {
  expect_no_change(R"({
    parallel_for 0, 0, 9, 9 (%i: i32, %j: i32) {
      atomic.add @1 %i, %j
    }
  })");
}

}  // namespace
}  // namespace lacuna::testing
