// Projected Hessians of quadratic elements, beside Eigen's eigenvalues.
#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include <random>

#include "tests/numerics/energies/fixture.hpp"

namespace lacuna::testing {
namespace {

/// Symmetric matrices of the kinds that try an eigenvalue solver. The kind follows from the number.
Eigen::MatrixXd awkward_matrix(int size, int number) {
  std::mt19937 engine(number);
  const auto noise = [&] { return static_cast<double>(engine() % 2001) / 1000 - 1; };
  const Eigen::MatrixXd square = Eigen::MatrixXd::NullaryExpr(size, size, noise);
  const auto with_values = [&](auto value) -> Eigen::MatrixXd {
    const Eigen::MatrixXd q = square.householderQr().householderQ();
    Eigen::VectorXd values(size);
    for (int k = 0; k < size; ++k) values[k] = value(k);
    return q * values.asDiagonal() * q.transpose();
  };
  Eigen::MatrixXd matrix = square + square.transpose();
  switch (number % 11) {
    case 0: return Eigen::MatrixXd::Zero(size, size);
    case 1: return with_values([](int k) { return k % 3 - 1; });
    case 2: return with_values([](int) { return 1; });
    case 3: return with_values([](int k) { return std::pow(-0.03, k); });
    case 4: return with_values([](int k) { return -1 - k; });
    case 5: return Eigen::MatrixXd::Ones(size, size);
    case 6: return 1e-25 * matrix;
    case 7: return 1e25 * matrix;
    case 8: matrix.topRightCorner(size / 2, size - size / 2).setZero(); return matrix.selfadjointView<Eigen::Upper>();
    case 9: matrix.row(size / 3).setZero(), matrix.col(size / 3).setZero(); return matrix;
    default: return matrix;
  }
}

/// The projected Hessian of each of some elements that share no node.
template <class T, int Size>
std::vector<Eigen::MatrixXd> projected(Context& context, const std::vector<Eigen::MatrixXd>& hessians) {
  const int count = static_cast<int>(hessians.size());
  std::vector<Eigen::Matrix<T, Size, Size>> matrices;
  std::vector<Eigen::Vector<int, Size>> nodes(count);
  for (int e = 0; e < count; ++e) {
    matrices.emplace_back(hessians[e].cast<T>());
    for (int k = 0; k < Size; ++k) nodes[e][k] = e * Size + k;
  }
  const Array<Eigen::Matrix<T, Size, Size>> stiffness(context, matrices);
  const Energy energy(context, Array<T>(context, count * Size));
  energy.add_term("quadratic", Array<Eigen::Vector<int, Size>>(context, nodes),
                  [&](Int e, const Matrix<T, 1, Size>& x) { return (x * stiffness[e]).cwiseProduct(x).sum() / 2; });
  const Eigen::MatrixX<T> all = energy.hessian({.project = true}).to_eigen();
  std::vector<Eigen::MatrixXd> blocks(count);
  for (int e = 0; e < count; ++e) blocks[e] = all.block(e * Size, e * Size, Size, Size).template cast<double>();
  return blocks;
}

template <class T, int Size>
void expect_nearest_semidefinite(int count) {
  TestContext context;
  std::vector<Eigen::MatrixXd> hessians(count);
  for (int e = 0; e < count; ++e) hessians[e] = awkward_matrix(Size, e);
  const std::vector<Eigen::MatrixXd> results = projected<T, Size>(context, hessians);
  for (int e = 0; e < count; ++e) {
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> parts(hessians[e]);
    const Eigen::MatrixXd expected =
        parts.eigenvectors() * parts.eigenvalues().cwiseMax(0).asDiagonal() * parts.eigenvectors().transpose();
    EXPECT_LE((results[e] - expected).norm(), 50 * std::numeric_limits<T>::epsilon() * hessians[e].norm()) << e;
    EXPECT_EQ(results[e], results[e].transpose()) << e;
    for (int row = 0; row < Size; ++row) {
      EXPECT_TRUE(!hessians[e].row(row).isZero(0) || results[e].row(row).isZero(0)) << e;
    }
  }
  std::ranges::reverse(hessians);
  const std::vector<Eigen::MatrixXd> reversed = projected<T, Size>(context, hessians);
  for (int e = 0; e < count; ++e) EXPECT_EQ(reversed[count - 1 - e], results[e]) << "element " << e << " among others";
}

TEST(ProjectedHessians, AreTheNearestSemidefiniteMatrices) {
  const int count = on_simulator() ? 11 : 301;
  expect_nearest_semidefinite<double, 2>(count);
  expect_nearest_semidefinite<float, 5>(count);
  expect_nearest_semidefinite<double, 8>(count);
}

TEST(ProjectedHessians, OfSingleNumbersAreClampedAtZero) {
  TestContext context;
  const Energy energy(context, Array<double>(context, std::vector{-1.0, 0.0, 2.0}));
  energy.add_term("cubic", [](Int, Double x) { return x * x * x; });
  EXPECT_THAT(energy.hessian({.project = true}).diagonal().to_vector(), ::testing::ElementsAre(0, 0, 12));
}

}  // namespace
}  // namespace lacuna::testing
