// The values that kernels return.
#include <thread>

#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

LACUNA_FOR_EVERY_EXECUTION(Results);

TEST_P(Results, AReductionComesBackAsANumber) {
  const auto energy = kernel(context, "energy", [](Array<double> u) {
    Double sum = 0.0;
    for_each(u, [&](Int i) { sum += 0.5 * u[i] * u[i]; });
    return sum;
  });
  static_assert(std::is_same_v<decltype(energy(Array<double>())), double>);
  EXPECT_EQ(energy(array_of<double>({1, 2, 3})), 7);
  EXPECT_EQ(energy(array_of<double>({4})), 8);
  EXPECT_EQ(energy(array_of<double>({})), 0);
  EXPECT_EQ(context.statistics().kernels_compiled, 1);
}

TEST_P(Results, EachTypeKeepsItsValue) {
  const auto identity = kernel(context, "identity", [](auto x) { return x; });
  EXPECT_EQ(identity(true), true);
  EXPECT_EQ(identity(std::int8_t{-128}), -128);
  EXPECT_EQ(identity(UINT64_MAX), UINT64_MAX);
  EXPECT_EQ(identity(0.1f), 0.1f);
  EXPECT_EQ(identity(Eigen::Vector3f(1, 2, 3)), Eigen::Vector3f(1, 2, 3));
  EXPECT_EQ(identity(false), false);
}

TEST_P(Results, AMatrixKeepsItsShape) {
  const auto outer = kernel(context, "outer",
                            [](Vector<int, 2> a, Vector<int, 3> b) -> Matrix<int, 2, 3> { return a * b.transpose(); });
  const Eigen::Matrix<int, 2, 3> expected{{3, 4, 5}, {6, 8, 10}};
  EXPECT_EQ(outer(Eigen::Vector2i(1, 2), Eigen::Vector3i(3, 4, 5)), expected);
}

TEST_P(Results, AnElementCanBeReturnedAsItIs) {
  using RowMajor = Eigen::Matrix<float, 2, 2, Eigen::RowMajor>;
  const auto element = kernel(context, "element", [](auto array, auto index) { return array[index]; });
  EXPECT_EQ(element(array_of<int>({5, 6}), 1), 6);
  EXPECT_EQ(element(array_of<RowMajor>({RowMajor{{1, 2}, {3, 4}}}), 0), (Eigen::Matrix2f{{1, 2}, {3, 4}}));
}

TEST_P(Results, AFaultThrowsInsteadOfReturning) {
  const auto divide = kernel(context, "divide", [](Int a, Int b) { return a / b; });
  EXPECT_TRUE(throws<KernelError>([&] { return divide(1, 0); }, "'divide'", "zero"));
  EXPECT_EQ(divide(7, 2), 3);
}

TEST_P(Results, EachThreadGetsItsOwn) {
  const auto twice = kernel(context, "twice", [](Int x) { return 2 * x; });
  const auto launch_from = [&](int first) {
    for (int x = first; x < first + 2000; ++x) ASSERT_EQ(twice(x), 2 * x);
  };
  const std::jthread other(launch_from, 10'000);
  launch_from(0);
}

}  // namespace
}  // namespace lacuna::testing
