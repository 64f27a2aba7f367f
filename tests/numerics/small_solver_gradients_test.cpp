#include <lacuna/numerics/decompositions.hpp>
#include <lacuna/numerics/energy.hpp>

#include "tests/codegen/autodiff/fixture.hpp"

namespace lacuna::testing {
namespace {

using ::testing::Each;
using ::testing::IsNan;

class SmallSolverGradients : public Gradients {
 protected:
  template <int Rows, int Columns = Rows>
  Matrix<double, Rows, Columns> input(int first = 0) {
    Matrix<double, Rows, Columns> a;
    for (int i = 0; i < a.size(); ++i) a.data()[i] = x[first + i];
    return a;
  }

  template <class Derived>
  void weigh(const Eigen::MatrixBase<Derived>& values) {
    for (int i = 0; i < values.size(); ++i) loss += sin(values(i) + 0.3 * i);
  }

  template <int Size>
  Matrix<double, Size, Size> definite() {
    const Matrix<double, Size, Size> a = input<Size>();
    return a + a.transpose() + Size * Eigen::Matrix<double, Size, Size>::Identity();
  }
};

TEST_F(SmallSolverGradients, OfAnLuAreRightToSecondOrder) {
  set_input(scattered(35));
  expect_right_twice(launching([&] { weigh(solve(input<5>(), input<5, 2>(25))); }));
  expect_right_twice(launching([&] { weigh(inverse(input<3>())); }));
  expect_right_twice(launching([&] { loss += determinant(input<5>()) + determinant(input<3>()); }));
  expect_right_twice(launching([&] {
    const auto factor = lu(input<3>());
    weigh(factor.lower());
    weigh(factor.upper());
    loss += factor.log_abs_determinant();
  }));
}

TEST_F(SmallSolverGradients, OfAnLltAreRightToSecondOrder) {
  set_input(scattered(12));
  expect_right_twice(launching([&] {
    const auto factor = llt(definite<3>());
    weigh(factor.solve(input<3, 1>(9)));
    weigh(factor.inverse());
    weigh(factor.lower());
    loss += factor.log_abs_determinant() + 0.01 * factor.determinant();
  }));
}

TEST_F(SmallSolverGradients, IgnoreTiesBetweenPivots) {
  set_input({1, -1, 1, 0, 2, 0, 0, 0, 1, 1, 2, 3});
  expect_right_twice(launching([&] { weigh(solve(input<3>(), input<3, 1>(9))); }));
}

TEST_F(SmallSolverGradients, FollowSingularValuesThatRepeat) {
  set_input({2, 0, 0, 2});
  const Program program = launching([&] {
    const auto [u, sigma, v] = svd(input<2>());
    weigh(Matrix<double, 2, 2>(v * inverse(sigma.asDiagonal().toDenseMatrix()) * u.transpose()));
  });
  const Numbers expected = gradient(launching([&] { weigh(inverse(input<2>())); }));
  expect_gradient(program, expected, 1e-6);
}

TEST_F(SmallSolverGradients, StayRightBesideATie) {
  set_input({2, 0, 1, 3});
  expect_right_twice(launching([&] {
    Matrix<double, 2, 2> a = input<2>();
    a(1, 0) = max(x[1], 0.0) + min(x[1], 0.0);
    weigh(solve(a, input<2, 1>(1)));
  }));
}

TEST_F(SmallSolverGradients, OfASmallSingularDeterminantAreItsCofactors) {
  set_input({0, 0, 0, 1, 2, 3, 4, 5, 7});
  const Program program = launching([&] { loss += determinant(input<3>()); });
  expect_gradient(program, {-1, 5, -3, 0, 0, 0, 0, 0, 0});
  expect_right_twice(program);
}

TEST_F(SmallSolverGradients, OfAFailureAreNaNUnlessItsResultIsNotUsed) {
  Numbers singular = scattered(25);
  std::fill_n(singular.begin(), 5, 0);
  set_input(singular);
  for (const Program& program : {launching([&] { loss += determinant(input<5>()); }),
                                 launching([&] { weigh(solve(input<5>(), input<5, 1>(5))); })}) {
    EXPECT_THAT(gradient(program), Each(IsNan()));
    EXPECT_THAT(slope(program, scattered(25)), IsNan());
  }
  set_input({1, 2, 2, 4});
  const Program guarded = launching([&] {
    const auto factor = lu(input<2>());
    loss += select(factor.ok(), factor.solve(input<2, 1>()).sum() + factor.inverse().sum(), x[3]);
  });
  expect_gradient(guarded, {0, 0, 0, 1});
}

TEST_F(SmallSolverGradients, GiveAnEnergyItsHessian) {
  const Array<Eigen::Vector2d> point(context, std::vector{Eigen::Vector2d(2, 3)});
  const Energy<Eigen::Vector2d> energy(context, point);
  energy.add_term("compliance", [](const Int&, const Vector<double, 2>& p) {
    Matrix<double, 2, 2> a;
    a << 1.0, p.x(), p.x(), 5.0;
    return solve(a, Vector<double, 2>(p.y(), 0.0)).x() - llt(a).log_abs_determinant();
  });
  // That is 5 y / (5 - x^2) - log(5 - x^2).
  EXPECT_TRUE(energy.gradient().read(0).isApprox(Eigen::Vector2d(64, 5)));
  EXPECT_TRUE(Eigen::MatrixXd(energy.hessian().to_eigen()).isApprox(Eigen::Matrix2d{{528, 20}, {20, 0}}));
}

}  // namespace
}  // namespace lacuna::testing
