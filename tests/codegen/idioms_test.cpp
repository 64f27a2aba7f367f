// Local arrays, single coefficients, and functions of each coefficient.
#include <cmath>

#include <lacuna/runtime/trace/coefficientwise.hpp>
#include <lacuna/runtime/trace/local_array.hpp>

#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

LACUNA_FOR_EVERY_EXECUTION(Idioms);

TEST_P(Idioms, ALocalArraySortsByRunTimeIndices) {
  const Array<int> digits = array_of<int>({31415, 92653, 58979, 32384, 62643, 38327, 95028, 84197, 16939});
  run([&] {
    for_each(digits, [&](Int n) {
      LocalArray<int, 10> count;
      Int rest = digits[n];
      while_([&] { return rest > 0; }, [&] { count[rest % 10] += 1, rest /= 10; });
      for_range(0, 10, [&](Int digit) { for_range(0, count[digit], [&](Int) { rest = 10 * rest + digit; }); });
      digits[n] = rest;
    });
  });
  EXPECT_THAT(digits.to_vector(), ::testing::ElementsAre(11345, 23569, 57899, 23348, 23466, 23378, 2589, 14789, 13699));
}

TEST_P(Idioms, ALocalArrayHoldsVectorsAndFaultsOutOfRange) {
  const auto pick = kernel(context, "pick", [](Int at) {
    LocalArray<Eigen::Vector2f, 3> points;
    points[1] = Eigen::Vector2f(1, 2);
    points[at] += Eigen::Vector2f(10, 20);
    return Vector<float, 2>(points[1] + points[2]);
  });
  EXPECT_EQ(pick(0), Eigen::Vector2f(1, 2));
  EXPECT_EQ(pick(2), Eigen::Vector2f(11, 22));
  EXPECT_TRUE(throws<KernelError>(awaited(context, [&] { pick(3); }), "idioms_test.cpp:", "LocalArray"));
}

TEST_P(Idioms, AWriteToOneCoefficientLeavesTheOthers) {
  using RowMajor = Eigen::Matrix<int, 2, 3, Eigen::RowMajor>;
  const auto v = array_of(std::vector(11, Eigen::Vector3f(1, 2, 3)));
  const Array<RowMajor> m(context, 11);
  run([&] {
    for_each(v, [&](Int n) {
      v[n].x() = 7;
      v[n][1] += n;
      v[n](2) *= v[n].x();
      m[n](1, 0) = n;
      m[n](0, 2) |= 4;
      auto copy = v[n].z();
      copy += 100;
      copy = copy + 1;
    });
  });
  EXPECT_EQ(v.read(10), Eigen::Vector3f(7, 12, 21));
  EXPECT_EQ(m.read(10), (RowMajor() << 0, 0, 4, 10, 0, 0).finished());
}

TEST_P(Idioms, IterationsMayShareAnElementThroughItsCoefficients) {
  const auto v = array_of(std::vector(2, Eigen::Vector3i(1, 2, 3)));
  run([&] {
    parallel_for(40, [&](Int n) { if_(n % 3 == 0, [&] { v[n % 2].x() = 0; }, [&] { v[n % 2].y() = 9; }); });
    parallel_for(40, [&](Int n) { v[n % 2].z() += 1; });
    parallel_for(40, [&](Int) { v[0].x() -= 1, v[0].y() += 2; });
    parallel_for(40, [&](Int n) { atomic_max(v[1].x(), n); });
  });
  EXPECT_THAT(v.to_vector(), ::testing::ElementsAre(Eigen::Vector3i(-40, 89, 23), Eigen::Vector3i(39, 9, 23)));
}

TEST_P(Idioms, FunctionsApplyToEachCoefficient) {
  const auto v = array_of<Eigen::Vector3f>({{1.5f, -2.5f, 9}});
  EXPECT_EQ(value_of<Eigen::Vector3f>([&] { return clamp(floor(v[0]), -5.f, 5.f); }), Eigen::Vector3f(1, -3, 5));
  EXPECT_EQ(value_of<Eigen::Vector3f>([&] { return max(abs(2 * v[0]), Eigen::Vector3f(4, 4, 20)); }),
            Eigen::Vector3f(4, 5, 20));
}

TEST_P(Idioms, AWideShiftCountIsNotCutDown) {
  const auto shift =
      kernel(context, "shift", [](Int x, Var<std::int64_t> count) { return Index<2>(x << count, x >> count); });
  EXPECT_EQ(shift(-12, std::int64_t{1} << 32), Eigen::Vector2i(0, -1));
  EXPECT_EQ(shift(-12, -(std::int64_t{1} << 32)), Eigen::Vector2i(0, -1));
  EXPECT_EQ(shift(-12, 2), Eigen::Vector2i(-48, -3));
}

template <class T>
void expect_right_near_overflow(Context& context, T exponent) {
  const auto functions =
      kernel(context, "large", [](Var<T> x, Var<T> y) { return Vector<T, 3>(log1p(x), sinh(-y), cosh(y)); });
  const T largest = std::numeric_limits<T>::max();
  const Eigen::Vector3<T> expected(std::log1p(largest), std::sinh(-exponent), std::cosh(exponent));
  const Eigen::Vector3<T> errors = (functions(largest, exponent) - expected).cwiseQuotient(expected).cwiseAbs();
  EXPECT_THAT(errors, ::testing::Each(::testing::Le(3 * std::numeric_limits<T>::epsilon())));
}

TEST_P(Idioms, FunctionsOverflowOnlyWhenTheirResultsDo) {
  expect_right_near_overflow(context, 89.4f);
  expect_right_near_overflow(context, 710.4);
}

}  // namespace
}  // namespace lacuna::testing
