// The part of Eigen that works in kernels. Each function runs on the host too, which gives the expected value.
#include <Eigen/Geometry>

#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

LACUNA_FOR_EVERY_EXECUTION(EigenCode);

template <class Function>
void expect_same_as_host(Context& context, Function function) {
  const Eigen::Matrix3d a{{2, -1, 0.5}, {0.25, 3, 1}, {-2, 0.75, 4}};
  const Eigen::Vector3d v(1, -2, 0.5);
  const auto expected = function(a, v);
  const Scalar<std::remove_const_t<decltype(expected)>> actual(context);
  kernel(context, "eigen", [&](Matrix<double, 3, 3> m, Vector<double, 3> x) { actual.value() = function(m, x); })(a, v);
  EXPECT_LT((actual.read() - expected).norm(), 1e-14 * expected.norm()) << actual.read() << "\nand not\n" << expected;
}

TEST_P(EigenCode, ProductsInversesAndBlocks) {
  expect_same_as_host(context, [](const auto& a, const auto& v) {
    auto result = (a.transpose() * a.inverse() + v * v.transpose() - 2.0 * a / a.determinant()).eval();
    result.col(0) += v.cross(a * v);
    result.template topLeftCorner<2, 2>() *= a.trace();
    result.diagonal().array() += 1.0;
    return result;
  });
}

TEST_P(EigenCode, ReductionsAndCoefficientWiseFunctions) {
  expect_same_as_host(context, [](const auto& a, const auto& v) {
    auto result = (v.cwiseAbs().cwiseSqrt().cwiseProduct(a.col(1)).cwiseMax(a.col(0)) / v.norm()).eval();
    result += (v.array().exp() * v.array().sin()).matrix() + a.rowwise().sum();
    result[0] += a.maxCoeff() - a.minCoeff() + v.dot(result) + v.prod() + a.squaredNorm();
    return result;
  });
}

TEST_P(EigenCode, LargeProducts) {
  expect_same_as_host(context, [](const auto& a, const auto&) {
    const auto large = a.template replicate<3, 3>().eval();
    return (large * large).col(4).eval();
  });
}

TEST_P(EigenCode, HostAndTracedMatricesMix) {
  const auto x = array_of<Eigen::Vector2f>({{1.5f, -2.5f}});
  const Eigen::Matrix2f turn{{0, -1}, {1, 0}};
  const auto moved = [&] { return (turn * x[0] + Eigen::Vector2f(1, 1)).eval(); };
  EXPECT_EQ(value_of<Eigen::Vector2f>(moved), Eigen::Vector2f(3.5f, 2.5f));
  EXPECT_EQ(value_of<Eigen::Vector2i>([&] { return floor_to_int(x[0]); }), Eigen::Vector2i(1, -3));
  EXPECT_EQ(value_of<Eigen::Vector2i>([&] { return cast<int>(x[0]); }), Eigen::Vector2i(1, -2));
  EXPECT_EQ(value_of<Eigen::Vector2f>([&] { return select(x[0].x() > 2, x[0], -x[0]); }), Eigen::Vector2f(-1.5f, 2.5f));
}

TEST_P(EigenCode, AnElementCanBeAssignedAnExpressionOfItself) {
  using RowMajor = Eigen::Matrix<int, 2, 2, Eigen::RowMajor>;
  const auto m = array_of<RowMajor>({RowMajor{{1, 2}, {3, 4}}});
  run([&] {
    m[0] = m[0].transpose();
    m[0] += Eigen::Matrix2i{{0, 10}, {0, 0}};
    m[0] *= 2;
  });
  EXPECT_EQ(m.read(0), (RowMajor{{2, 26}, {4, 8}}));
}

}  // namespace
}  // namespace lacuna::testing
