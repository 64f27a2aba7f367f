#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

LACUNA_FOR_EVERY_EXECUTION(Control);

TEST_P(Control, EachIterationRunsItsOwnNumberOfSteps) {
  const Array<int> steps(context, 10);
  run([&] {
    for_each(steps, [&](Int n) {
      Int value = n + 1;
      Int count = 0;
      while_([&] { return value != 1; },
             [&] {
               if_(value % 2 == 0, [&] { value /= 2; }, [&] { value = 3 * value + 1; });
               ++count;
             });
      steps[n] = count;
    });
  });
  EXPECT_THAT(steps.to_vector(), ElementsAre(0, 1, 7, 2, 5, 8, 16, 3, 19, 6));
}

TEST_P(Control, ARangeReadsItsBoundsOnce) {
  const Array<int> sums(context, 5);
  run([&] {
    for_each(sums, [&](Int n) {
      Int end = n;
      Int sum = 0;
      for_range(1, end + 1, [&](Int i) {
        sum += i;
        end = 0;
        i = 100;
      });
      sums[n] = sum;
    });
  });
  EXPECT_THAT(sums.to_vector(), ElementsAre(0, 1, 3, 6, 10));
}

TEST_P(Control, BreakAndContinueActOnTheInnermostLoop) {
  const Array<int> digits(context, 6);
  run([&] {
    for_each(digits, [&](Int n) {
      if_(n == 1, continue_);
      Int number = 9;
      for_range(0, INT_MAX, [&](Int i) {
        if_(i == 2, continue_);
        while_([] { return true; }, break_);
        if_(i >= n, [&] { if_(i > 0, break_); });
        number = 10 * number + i;
      });
      digits[n] = number;
    });
  });
  EXPECT_THAT(digits.to_vector(), ElementsAre(90, 0, 901, 901, 9013, 90134));
}

TEST_P(Control, AWhileDoesNotTestAgainAfterABreak) {
  const auto tests_made = [] {
    Int tests = 0;
    while_([&] { return ++tests < 100; }, [&] { if_(tests == 3, break_); });
    return tests;
  };
  EXPECT_EQ(value_of<int>(tests_made), 3);
}

TEST_P(Control, ACopyOfAVarIsIndependent) {
  const auto swapped = [] {
    Int a = 1;
    Int b = 2;
    const Int before = a;
    std::swap(a, b);
    return 100 * before + 10 * a + b;
  };
  EXPECT_EQ(value_of<int>(swapped), 121);
}

TEST_P(Control, TheLambdaFormsSkipTheSideThatIsNotNeeded) {
  const auto x = array_of<int>({5, 0, 5});
  const Array<int> out(context, 5);
  run([&] {
    for_each(out, [&](Int i) {
      const Bool usable = and_(i < x.extent(0), [&] { return x[i] != 0; });
      const Bool skipped = or_(i >= x.extent(0), [&] { return x[i] == 0; });
      out[i] = select(usable, [&] { return 20 / x[i]; }, [&] { return -cast<int>(skipped); });
    });
  });
  EXPECT_THAT(out.to_vector(), ElementsAre(4, -1, 4, -1, -1));
}

TEST_P(Control, LoopsOfOneKernelRunInOrder) {
  const Array<int> x(context, 100);
  const Array<int> y(context, 100);
  run([&] {
    Int sum = 0;
    for_each(x, [&](Int i) {
      x[i] = i;
      sum += i;
    });
    const Int first = x[99];
    parallel_for(first + 1, [&](Int i) { y[i] = x[99 - i] + i + sum; });
  });
  EXPECT_THAT(y.to_vector(), Each(99 + 4950));
}

TEST_P(Control, ABoxVisitsEachCellOnce) {
  const Array<int, 4> visits(context, {3, 2, 5, 19});
  run([&] {
    parallel_for(Box<4>{{-1, 0, 2, -9}, {2, 2, 7, 10}},
                 [&](Index<4> p) { visits[p - Eigen::Vector4i(-1, 0, 2, -9)] += 1; });
    parallel_for(Box<2>{{0, 5}, {9, 2}}, [&](Int, Int) { visits(0, 0, 0, 0) += 1; });
  });
  EXPECT_THAT(visits.to_vector(), Each(1));
}

TEST_P(Control, ARangeCanEndAtTheLargestInt) {
  const Scalar<std::int64_t> sum(context);
  run([&] { parallel_for(INT_MAX - 3, INT_MAX, [&](Int i) { sum += i; }); });
  EXPECT_EQ(sum.read(), 3 * std::int64_t{INT_MAX} - 6);
}

TEST_P(Control, ANestedParallelLoopRunsSerially) {
  const Array<int> out(context, 4);
  run([&] {
    for_each(out, [&](Int n) {
      Int digits = 0;
      parallel_for(Index<2>(0, 1), Index<2>(2, n), [&](Int i, Int j) { digits = 10 * digits + 2 * i + j; });
      out[n] = digits;
    });
  });
  EXPECT_THAT(out.to_vector(), ElementsAre(0, 0, 13, 1234));
}

TEST_P(Control, OuterVarsReduceInEveryWay) {
  const auto x = array_of<int>({4, -2, 9, 1, 0, 3, 3, 8, -5, 2, 6});
  const Scalar<Eigen::Matrix<int, 5, 1>> out(context);
  run([&] {
    Int left = 100;
    Int least = 0;
    Int most = 20;
    Bool all_small = true;
    Bool any_zero = false;
    for_each(x, [&](Int i) {
      left -= x[i];
      least = min(least, x[i]);
      most = max(x[i], most);
      all_small = all_small && x[i] < 9;
      any_zero = any_zero || x[i] == 0;
    });
    out.value() = Vector<int, 5>(left, least, most, all_small, any_zero);
  });
  EXPECT_THAT(out.read(), ElementsAre(71, -5, 20, 0, 1));
}

TEST_P(Control, AtomicsLoseNothing) {
  const Array<double> sums(context, 3);
  const Array<std::uint8_t> highest(context, 3);
  run([&] {
    parallel_for(300'000, [&](Int i) {
      sums[i % 3] += 0.5;
      atomic_max(highest[i % 3], i % 201);
    });
  });
  EXPECT_THAT(sums.to_vector(), Each(50'000));
  EXPECT_THAT(highest.to_vector(), ElementsAre(198, 199, 200));
}

}  // namespace
}  // namespace lacuna::testing
