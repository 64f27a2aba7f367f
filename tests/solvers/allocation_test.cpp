// Refactorizing a small system allocates nothing.
#include "tests/solvers/support.hpp"
#include "tests/support/allocations.hpp"

namespace lacuna::testing {
namespace {

class Refactorizing : public ::testing::Test {
 protected:
  /// A solver keeps its working memory from the second factorization on.
  template <class T>
  int allocations_for(Factorization method, const SparseMatrix<T>& a) {
    DirectSolver<T> solver(context, {method});
    for (int step = 0; step < 3; ++step) EXPECT_TRUE(is_ok(solver.factorize(a)));
    return allocations_of([&] { EXPECT_TRUE(solver.factorize(a).ok()); });
  }

  Context context;
  Random random{3};
};

TEST_F(Refactorizing, AllocatesNothingWithShortColumnsOrWithFronts) {
  for (const Factorization method : methods) {
    EXPECT_EQ(allocations_for(method, square(context, laplacian(30, 1, 1))), 0);
    EXPECT_EQ(allocations_for(method, square(context, laplacian(6, 5, 4))), 0);
    EXPECT_EQ(allocations_for(method, sparse(context, Dense::Ones(60, 60) + Dense::Identity(60, 60))), 0);
  }
}

TEST_F(Refactorizing, AllocatesNothingWithPivoting) {
  EXPECT_EQ(allocations_for(ldlt, square(context, saddle_point(5, 3, 3))), 0);
  EXPECT_EQ(allocations_for(ldlt, square(context, hollow_grid(random, 4, true))), 0);
  EXPECT_EQ(allocations_for(lu, square(context, hollow_grid(random, 4, false))), 0);
  EXPECT_EQ(allocations_for(lu, sparse(context, random_dense(random, 60, 60))), 0);
}

TEST_F(Refactorizing, AllocatesNothingWhenASmallPivotIsExamined) {
  Triplets triplets = floating_laplacian(random, 6, 5, 1);
  triplets.emplace_back(0, 0, 1e-8);
  for (const Factorization method : methods) EXPECT_EQ(allocations_for(method, square(context, triplets)), 0);
}

TEST_F(Refactorizing, AllocatesNothingForFloatsOrBlocks) {
  EXPECT_EQ(allocations_for(llt, square<float>(context, laplacian(6, 5, 1))), 0);
  EXPECT_EQ(allocations_for(llt, square(context, laplacian(6, 5, 1)).with_block_size(3)), 0);
}

}  // namespace
}  // namespace lacuna::testing
