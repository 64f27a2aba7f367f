#include <lacuna/lacuna.h>

#include "tests/solvers/support.hpp"
#include "tests/support/files.hpp"
#include "tests/support/solids.hpp"

namespace lacuna::testing {
namespace {

using ::testing::HasSubstr;
using Numbers = std::vector<double>;

auto near(const Numbers& expected) { return ::testing::Pointwise(::testing::DoubleNear(1e-9), expected); }

class CInterface : public ::testing::Test {
 protected:
  void SetUp() override {
    const lacuna_context_options options{.use_cuda = on_cuda()};
    ASSERT_EQ(lacuna_context_create(&options, &context), LACUNA_OK);
  }

  /// The context goes first, which C may do.
  void TearDown() override {
    lacuna_context_destroy(context);
    lacuna_matrix_destroy(a);
    lacuna_solver_destroy(solver);
  }

  /// A full matrix of two columns, by rows.
  void make_matrix(const Numbers& values) {
    const std::array<std::int64_t, 4> offsets{0, 2, 4, 6};
    const std::array columns{0, 1, 0, 1, 0, 1};
    ASSERT_EQ(lacuna_matrix_from_csr(context, values.size() / 2, 2, offsets.data(), columns.data(), values.data(), &a),
              LACUNA_OK);
  }

  lacuna_status factorize(int method) {
    lacuna_solver_destroy(solver);
    EXPECT_EQ(lacuna_solver_create(context, method, &solver), LACUNA_OK);
    return lacuna_solver_factorize(solver, a);
  }

  Numbers solved(Numbers b, int count = 1) {
    EXPECT_EQ(lacuna_solver_solve(solver, count, b.data(), b.data()), LACUNA_OK) << lacuna_last_error();
    return b;
  }

  double figure(int which) {
    double value = NAN;
    EXPECT_EQ(lacuna_solver_get(solver, which, &value), LACUNA_OK) << lacuna_last_error();
    return value;
  }

  lacuna_context* context = nullptr;
  lacuna_matrix* a = nullptr;
  lacuna_solver* solver = nullptr;
};

TEST_F(CInterface, EveryMethodSolves) {
  make_matrix({2, 1, 1, 3});
  for (int method = LACUNA_LLT; method <= LACUNA_GMRES; ++method) {
    ASSERT_EQ(factorize(method), LACUNA_OK) << lacuna_last_error();
    EXPECT_THAT(solved({3, 4, 4, 7}, 2), near({1, 1, 1, 2}));
  }
  EXPECT_GE(figure(LACUNA_ITERATIONS), 2);
}

TEST_F(CInterface, ColumnsMayBeUnsortedAndGetNewValues) {
  const std::array<std::int64_t, 3> offsets{0, 3, 4};
  const std::array rows{1, 0, 1, 1};
  ASSERT_EQ(lacuna_matrix_from_csc(context, 2, 2, offsets.data(), rows.data(), Numbers{0, 0, 0, 0}.data(), &a),
            LACUNA_OK);
  ASSERT_EQ(lacuna_matrix_set_values(a, 4, Numbers{1, 2, 3, -5}.data()), LACUNA_OK);
  EXPECT_EQ(lacuna_matrix_set_values(a, 3, Numbers{1, 2, 3}.data()), LACUNA_USAGE_ERROR);
  Numbers x{1, 10};
  ASSERT_EQ(lacuna_matrix_multiply(a, 1, x.data(), x.data()), LACUNA_OK);
  EXPECT_THAT(x, near({2, -46}));
  ASSERT_EQ(factorize(LACUNA_LU), LACUNA_OK);
  ASSERT_EQ(lacuna_solver_solve_transposed(solver, 1, Numbers{6, -5}.data(), x.data()), LACUNA_OK);
  EXPECT_THAT(x, near({1, 1}));
  EXPECT_NEAR(figure(LACUNA_DETERMINANT_SIGN) * std::exp(figure(LACUNA_LOG_DETERMINANT)), -10, 1e-13);
}

TEST_F(CInterface, ASingularMatrixGivesItsNullSpaceAndModes) {
  make_matrix({1, -1, -1, 1});
  EXPECT_EQ(factorize(LACUNA_LEAST_SQUARES), LACUNA_RANK_DEFICIENT);
  EXPECT_EQ(factorize(LACUNA_LDLT), LACUNA_SINGULAR);
  ASSERT_EQ(lacuna_solver_set(solver, LACUNA_ALLOW_SINGULAR, 1), LACUNA_OK);
  ASSERT_EQ(lacuna_solver_factorize(solver, a), LACUNA_OK);
  EXPECT_EQ(figure(LACUNA_NULLITY), 1);
  Numbers x(2);
  ASSERT_EQ(lacuna_solver_null_space(solver, x.data()), LACUNA_OK);
  EXPECT_THAT(x, near({std::sqrt(0.5), std::sqrt(0.5)}));
  EXPECT_EQ(lacuna_solver_solve(solver, 1, x.data(), x.data()), LACUNA_NUMERICAL_ERROR);
  EXPECT_THAT(lacuna_last_error(), HasSubstr("no solution"));
  ASSERT_EQ(lacuna_eigenpairs(a, nullptr, 2, nullptr, x.data(), nullptr), LACUNA_OK);
  EXPECT_THAT(x, near({0, 2}));
}

TEST_F(CInterface, MultigridTakesPointsAndAMatrixFromAFile) {
  LACUNA_ONLY_ON(Device::cpu);
  const ScratchFolder folder;
  const Solid<3> beam(70, 3, 3);
  Context own;
  write_matrix_market(folder / "a.mtx", beam.stiffness(own));
  EXPECT_EQ(lacuna_matrix_read(context, (folder / "b.mtx").c_str(), &a), LACUNA_FILE_ERROR);
  ASSERT_EQ(lacuna_matrix_read(context, (folder / "a.mtx").c_str(), &a), LACUNA_OK);
  ASSERT_EQ(factorize(LACUNA_CG), LACUNA_OK);
  ASSERT_EQ(lacuna_solver_set(solver, LACUNA_MAX_ITERATIONS, 20), LACUNA_OK);
  ASSERT_EQ(lacuna_solver_set(solver, LACUNA_TOLERANCE, 1e-6), LACUNA_OK);
  Numbers b(beam.size(), 1);
  EXPECT_EQ(lacuna_solver_solve(solver, 1, b.data(), b.data()), LACUNA_NOT_CONVERGED);
  ASSERT_EQ(lacuna_solver_set_points(solver, 3, beam.size() / 3, beam.points()[0].data()), LACUNA_OK);
  ASSERT_EQ(lacuna_solver_factorize(solver, a), LACUNA_OK);
  solved(b);
  EXPECT_LE(figure(LACUNA_RELATIVE_RESIDUAL), 1e-6);
}

TEST_F(CInterface, MistakesAreStatusesWithMessages) {
  const auto refused = [](lacuna_status status, const char* phrase) {
    return ::testing::AssertionResult(status == LACUNA_USAGE_ERROR &&
                                      std::string(lacuna_last_error()).find(phrase) != std::string::npos)
           << lacuna_last_error();
  };
  const std::array<std::int64_t, 4> offsets{0, 1, 2, 1};
  const std::array indices{0, 2};
  Numbers x{1, 1};
  EXPECT_TRUE(refused(lacuna_matrix_from_csr(context, 2, 2, offsets.data(), indices.data(), x.data(), &a), "2"));
  EXPECT_TRUE(refused(lacuna_matrix_from_csr(context, 3, 3, offsets.data(), indices.data(), x.data(), &a), "offset 3"));
  EXPECT_TRUE(
      refused(lacuna_matrix_from_csr(context, 1, 3, &offsets[1], indices.data(), x.data(), &a), "count from 0"));
  EXPECT_TRUE(refused(lacuna_matrix_from_triplets(context, 3, 3, 2, indices.data(), nullptr, x.data(), &a),
                      "column_indices is NULL"));
  EXPECT_EQ(a, nullptr);
  EXPECT_TRUE(refused(lacuna_solver_create(context, 99, &solver), "not a method"));
  EXPECT_TRUE(refused(factorize(LACUNA_LLT), "matrix is NULL"));
  EXPECT_TRUE(refused(lacuna_solver_solve(solver, 1, x.data(), x.data()), "no factor"));
  EXPECT_TRUE(refused(lacuna_solver_set(solver, LACUNA_TOLERANCE, 1), "not a setting"));
  make_matrix({1, 2, 3, 4});
  EXPECT_EQ(factorize(LACUNA_CG), LACUNA_NOT_SYMMETRIC);
  EXPECT_TRUE(refused(lacuna_solver_set(solver, LACUNA_PRECONDITIONER, 5), "from 0 to 4"));
}

TEST(CVersion, TheLibraryHasThatOfTheHeader) { EXPECT_STREQ(lacuna_version(), LACUNA_VERSION_STRING); }

}  // namespace
}  // namespace lacuna::testing
