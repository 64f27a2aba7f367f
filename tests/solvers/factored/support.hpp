#pragma once

#include <Eigen/LU>

#include "tests/solvers/support.hpp"
#include "tests/support/files.hpp"
#include "tests/support/solids.hpp"

namespace lacuna::testing {

using Eigen::VectorXd;

class FactoredTest : public ::testing::Test {
 protected:
  /// The Laplacian of a path whose ends are free.
  static Triplets free_path(int size, int first = 0) {
    Triplets triplets;
    for (int k = first + 1; k < first + size; ++k) {
      triplets.insert(triplets.end(), {{k, k, 1}, {k - 1, k - 1, 1}, {k, k - 1, -1}, {k - 1, k, -1}});
    }
    return triplets;
  }

  Dense noise(int rows, int columns = 1) {
    return Dense::NullaryExpr(rows, columns, [&] { return uniform(random); });
  }

  /// Whether `compute(context)` gives the same bits with one thread as with four.
  template <class Compute>
  static ::testing::AssertionResult is_the_same_on_any_threads(const Compute& compute) {
    Context one({.threads = 1});
    Context four({.threads = 4});
    return same(compute(one), compute(four));
  }

  TestContext context;
  Random random{3};
};

}  // namespace lacuna::testing
