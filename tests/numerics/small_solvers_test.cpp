#include <Eigen/Cholesky>
#include <Eigen/LU>

#include <random>

#include <lacuna/numerics/decompositions.hpp>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/seeds.hpp"

namespace lacuna::testing {
namespace {

using Eigen::MatrixXd;
using Matrices = std::vector<MatrixXd>;

/// Applies a function of a traced matrix to each of `matrices`. The host's side is double, and of a dynamic size.
template <class T, int Size, class Function>
Matrices apply_to(Context& context, const Matrices& matrices, const Function& function) {
  using Result = std::remove_cvref_t<decltype(function(Matrix<T, Size, Size>()))>;
  std::vector<Eigen::Matrix<T, Size, Size>> rounded(matrices.size());
  for (std::size_t n = 0; n < matrices.size(); ++n) std::ranges::copy(matrices[n].reshaped(), rounded[n].data());
  const Array<Eigen::Matrix<T, Size, Size>> given(context, rounded);
  const Array<Eigen::Matrix<T, Result::RowsAtCompileTime, Result::ColsAtCompileTime>> results(context, given.size());
  kernel(context, "factorize", [&] { for_each(given, [&](Int n) { results[n] = function(given[n]); }); })();
  Matrices found;
  for (const auto& result : results.to_vector())
    std::copy_n(result.data(), result.size(), found.emplace_back(result.rows(), result.cols()).data());
  return found;
}

class SmallSolvers : public EveryExecution {
 protected:
  MatrixXd random(int rows, int columns) {
    return MatrixXd::NullaryExpr(rows, columns, [&] { return std::uniform_real_distribution(-1.F, 1.F)(engine); });
  }

  /// Powers of two from 2^-range to 2^range.
  MatrixXd units(int size, int range) {
    return (range * random(size, 1)).unaryExpr([](double x) { return std::exp2(std::round(x)); }).asDiagonal();
  }

  template <class T, int Size>
  void expect_solutions(const Matrices& matrices, const auto& factorize) {
    const Eigen::Vector<T, Size> b = Eigen::Vector<T, Size>::LinSpaced(1, Size);
    const Matrices found = apply_to<T, Size>(context, matrices, [&](const auto& a) {
      const auto factor = factorize(a);
      Vector<T, Size + 2> results;
      results << factor.solve(b), factor.determinant(), factor.log_abs_determinant();
      return results;
    });
    for (std::size_t n = 0; n < matrices.size(); ++n) {
      const Eigen::PartialPivLU<MatrixXd> reference(matrices[n]);
      const double tolerance = 4 * Size * std::numeric_limits<T>::epsilon() / reference.rcond();
      const Eigen::VectorXd x = reference.solve(b.template cast<double>());
      EXPECT_LT((found[n].topRows(Size) - x).norm(), tolerance * x.norm());
      EXPECT_NEAR(found[n](Size) / reference.determinant(), 1, tolerance);
      EXPECT_NEAR(found[n](Size + 1), std::log(std::abs(reference.determinant())), 4 * tolerance);
    }
  }

  template <class T, int Size>
  void expect_both_methods_solve() {
    Matrices general{MatrixXd::Identity(Size, Size).rowwise().reverse()};
    Matrices definite;
    for (int n = 0; n < 10; ++n) {
      general.push_back(random(Size, Size));
      definite.emplace_back(general.back() * general.back().transpose() + MatrixXd::Identity(Size, Size));
    }
    expect_solutions<T, Size>(general, [](const auto& a) { return lu(a); });
    expect_solutions<T, Size>(definite, [](const auto& a) { return llt(a); });
  }

  /// Products of thinner matrices, in any units. Rounding leaves few of them exactly singular.
  template <class T, int Size>
  void expect_singular_matrices_fail() {
    Matrices general{MatrixXd::Zero(Size, Size), MatrixXd::Ones(Size, Size)};
    Matrices semidefinite = general;
    for (int n = 0; n < seed_count(40); ++n) {
      const int rank = n % 4 == 0 ? 1 + n / 4 % (Size - 1) : Size - 1;
      const MatrixXd thin = units(Size, n % 2 * 10) * random(Size, rank) / 3;
      general.emplace_back(thin * random(rank, Size) * units(Size, n % 3 * 5));
      semidefinite.emplace_back(thin * thin.transpose());
    }
    const auto expect_failures = [&](const Matrices& matrices, const auto& function) {
      for (const MatrixXd& x : apply_to<T, Size>(context, matrices, function))
        ASSERT_TRUE(x.array().isNaN().all()) << x;
    };
    expect_failures(general, [](const auto& a) { return solve(a, a.col(0)); });
    expect_failures(semidefinite, [](const auto& a) { return llt(a).solve(a.col(0)); });
  }

  std::mt19937 engine{1};
};

INSTANTIATE_TEST_SUITE_P(, SmallSolvers, ::testing::Values(Execution::simd, Execution::interpreter), execution_name);

TEST_P(SmallSolvers, AgreeWithEigen) {
  expect_both_methods_solve<double, 1>();
  expect_both_methods_solve<float, 3>();
  expect_both_methods_solve<double, 12>();
}

TEST_P(SmallSolvers, GiveNaNForASingularMatrixEvenIfTheSystemIsConsistent) {
  expect_singular_matrices_fail<double, 2>();
  expect_singular_matrices_fail<float, 3>();
  expect_singular_matrices_fail<double, 5>();
  expect_singular_matrices_fail<float, 12>();
}

TEST_P(SmallSolvers, ASparseMatrixOfSmallIntegersFailsOnlyIfItsDeterminantIsZero) {
  Matrices matrices(seed_count(300));
  for (MatrixXd& a : matrices) a = (3.4 * random(5, 5).cwiseProduct(random(5, 5))).array().round();
  const auto judge = [](const auto& a) { return Vector<float, 2>(lu(a).ok(), llt(a * a.transpose()).ok()); };
  const Matrices verdicts = apply_to<float, 5>(context, matrices, judge);
  for (std::size_t n = 0; n < matrices.size(); ++n) {
    const bool is_regular = std::abs(matrices[n].determinant()) > 0.5;
    ASSERT_EQ(verdicts[n](0), is_regular) << matrices[n];
    ASSERT_TRUE(is_regular || verdicts[n](1) == 0) << matrices[n];
  }
}

TEST_P(SmallSolvers, InvertAMatrixInAnyUnits) {
  const MatrixXd general = random(5, 5);
  const MatrixXd definite = general * general.transpose() + MatrixXd::Identity(5, 5);
  const MatrixXd rows = units(5, 200);
  const MatrixXd columns = units(5, 200);
  const MatrixXd by_lu =
      apply_to<double, 5>(context, {rows * general * columns}, [](const auto& a) { return inverse(a); })[0];
  EXPECT_TRUE((columns * by_lu * rows).isApprox(general.inverse(), 1e-12));
  const MatrixXd by_llt =
      apply_to<double, 5>(context, {rows * definite * rows}, [](const auto& a) { return llt(a).inverse(); })[0];
  EXPECT_TRUE((rows * by_llt * rows).isApprox(definite.inverse(), 1e-12));
}

TEST_P(SmallSolvers, SolveAnIllConditionedSystemThatStillHasDigits) {
  const MatrixXd hilbert =
      MatrixXd::NullaryExpr(5, 5, [](Eigen::Index i, Eigen::Index j) { return 1.0 / (i + j + 1); });
  const MatrixXd nearly_singular = MatrixXd::Ones(5, 5) + 0x1p-40 * MatrixXd::Identity(5, 5);
  const auto recover = [](const auto& a) { return solve(a, a.template leftCols<2>()); };
  for (const MatrixXd& x : apply_to<double, 5>(context, {hilbert, nearly_singular}, recover))
    EXPECT_TRUE(x.isApprox(MatrixXd::Identity(5, 2), 1e-3)) << x;
}

TEST_P(SmallSolvers, GiveTheirTriangles) {
  const MatrixXd a = units(5, 3) * random(5, 5) * units(5, 3);
  const MatrixXd parts = apply_to<double, 5>(context, {a}, [](const auto& each) {
    const auto factor = lu(each);
    Matrix<double, 5, 20> all;
    all << factor.permutation(), factor.lower(), factor.upper(), llt(each * each.transpose()).lower();
    return all;
  })[0];
  const auto part = [&](int which) -> MatrixXd { return parts.middleCols(5 * which, 5); };
  EXPECT_TRUE(part(0).isUnitary() && part(1).isLowerTriangular() && part(2).isUpperTriangular());
  EXPECT_TRUE(part(1).diagonal().isOnes());
  EXPECT_TRUE((part(1) * part(2)).isApprox(part(0) * a));
  EXPECT_TRUE(part(3).isApprox(MatrixXd((a * a.transpose()).llt().matrixL()), 1e-9));
}

TEST_P(SmallSolvers, SayWhichMatricesFail) {
  const Matrices matrices{MatrixXd{{2, 1}, {1, 2}},       MatrixXd{{1, 2}, {2, 1}},     MatrixXd{{-1, 0}, {0, -1}},
                          MatrixXd{{2, 0}, {1, 2}},       MatrixXd{{49, 49}, {49, 49}}, MatrixXd{{1, NAN}, {0, 1}},
                          MatrixXd{{INFINITY, 0}, {0, 1}}};
  std::string verdicts;
  const auto judge = [](const auto& a) { return Vector<float, 3>(lu(a).ok(), llt(a).ok(), llt(a).determinant()); };
  for (const MatrixXd& each : apply_to<float, 2>(context, matrices, judge)) {
    verdicts += each(1) == 1 ? 'd' : each(0) == 1 ? 'r' : '-';  // definite, regular or neither
    EXPECT_EQ(std::isnan(each(2)), each(1) == 0);
  }
  EXPECT_EQ(verdicts, "drrr---");
}

TEST_P(SmallSolvers, ADeterminantIsZeroIfSingularAndOverflowsOnlyIfItMust) {
  const MatrixXd extreme = Eigen::Vector4d(0x1p100, 0x1p100, -0x1p-90, 0x1p-110).asDiagonal();
  const Matrices found = apply_to<float, 4>(
      context, {MatrixXd::Constant(4, 4, 49), MatrixXd::Zero(4, 4), extreme, 0x1p100 * MatrixXd::Identity(4, 4)},
      [](const auto& a) { return Vector<float, 2>(determinant(a), lu(a).log_abs_determinant()); });
  EXPECT_EQ(found[0](0), 0);
  EXPECT_EQ(found[1](0), 0);
  EXPECT_EQ(found[2](0), -1);
  EXPECT_EQ(found[3](0), INFINITY);
  EXPECT_FLOAT_EQ(found[3](1), 400 * std::log(2));
}

}  // namespace
}  // namespace lacuna::testing
