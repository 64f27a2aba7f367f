// The dense kernels of every instruction set that this processor has.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>
#include <random>

#include "solvers/direct/dense/eliminate.hpp"
#include "solvers/direct/elimination_tree.hpp"

namespace lacuna::detail {
namespace {

using Square = std::vector<std::vector<double>>;

/// For LDLT and LU, a third of the diagonal is zero.
Square random_front(Factorization method, int size) {
  std::mt19937 random(size);
  const auto draw = [&] { return static_cast<double>(random() % 2048) / 1024 - 1; };
  Square a(size, std::vector<double>(size));
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < i; ++j) {
      a[i][j] = draw();
      a[j][i] = method == Factorization::lu ? draw() : a[i][j];
    }
    a[i][i] = method != Factorization::llt && i % 3 == 1 ? 0 : size;
  }
  return a;
}

/// A front that has had as many of its first `width` columns eliminated as can be.
template <class T>
class EliminatedFront {
 public:
  EliminatedFront(const Square& a, int width, Factorization method, const Kernels<T>& kernels)
      : size_(static_cast<int>(a.size())), storage_(2 * triangle(size_)) {
    T* upper = storage_.data() + (method == Factorization::lu ? triangle(size_) : 0);
    panel_ = {{{{storage_.data(), size_}, {upper, size_}}}, width};
    for (int i = 0; i < size_; ++i) {
      for (int j = 0; j <= i; ++j) {
        panel_.sides[1][j][i] = static_cast<T>(a[j][i]);
        panel_.sides[0][j][i] = static_cast<T>(a[i][j]);
      }
    }
    Workbench<T> bench(kernels, std::make_shared<MemoryBudget>(0));
    done_ = eliminate_panel(panel_, {method, 0.1}, bench).end;
    apply_pivots(panel_, {0, done_}, {panel_.sides[0].from(width), panel_.sides[1].from(width)}, size_ - width,
                 Target::kept, bench);
  }

  [[nodiscard]] int done() const { return done_; }

  /// (L D U + what is left) x, in the front's original order.
  [[nodiscard]] std::vector<double> times(const std::vector<double>& x) const {
    const auto original = [](const std::vector<int>& order, int k) { return k < std::ssize(order) ? order[k] : k; };
    std::vector<double> y(size_);
    for (int i = 0; i < size_; ++i) {
      for (int j = std::min(i, done_); j < size_; ++j) {
        y[i] += (i == j && i < done_ ? 1 : panel_.at(i, j)) * x[original(panel_.column_order, j)];
      }
    }
    std::vector<double> z = y;
    for (int k = 0; k < done_; ++k) {
      z[k] = panel_.at(k, k) * y[k];
      if (panel_.begins_pair(k)) z[k] += panel_.subdiagonal[k] * y[k + 1];
      if (k > 0 && panel_.begins_pair(k - 1)) z[k] += panel_.subdiagonal[k - 1] * y[k - 1];
    }
    std::vector<double> result(size_);
    for (int i = 0; i < size_; ++i) {
      double& sum = result[original(panel_.row_order, i)] = z[i];
      for (int j = 0; j < std::min(i, done_); ++j) sum += panel_.at(i, j) * z[j];
    }
    return result;
  }

 private:
  int size_;
  std::vector<T> storage_;
  Panel<T> panel_;
  int done_ = 0;
};

template <class T>
class DenseKernels : public ::testing::Test {};
using Numbers = ::testing::Types<float, double>;
TYPED_TEST_SUITE(DenseKernels, Numbers, );

TYPED_TEST(DenseKernels, FactorsMultiplyBackToTheFront) {
  for (const auto& kernels : available_kernels<TypeParam>()) {
    for (const auto method : {Factorization::llt, Factorization::ldlt, Factorization::lu}) {
      for (const auto& [width, size] :
           {std::array{1, 1}, {3, 20}, {17, 18}, {32, 101}, {75, 75}, {49, 230}, {270, 331}}) {
        SCOPED_TRACE(::testing::Message() << kernels.name << ' ' << static_cast<int>(method) << ' ' << size);
        const Square a = random_front(method, size);
        const EliminatedFront front(a, width, method, kernels);
        EXPECT_GE(front.done(), width == size || method == Factorization::llt ? width : width / 2);
        const std::vector<double> x = random_front(Factorization::llt, size + 1).back();
        const std::vector<double> product = front.times(x);
        for (int i = 0; i < size; ++i) {
          const double expected = std::inner_product(a[i].begin(), a[i].end(), x.begin(), 0.0);
          ASSERT_NEAR(product[i], expected, 100 * size * std::numeric_limits<TypeParam>::epsilon());
        }
      }
    }
  }
}

TYPED_TEST(DenseKernels, SubstitutionUndoesATriangularProduct) {
  constexpr int size = 45;
  constexpr int width = 15;
  const auto entry = [](int i, int j) { return (3 * i + 5 * j) % 7 - 3; };
  std::vector<TypeParam> storage(trapezoid(width, size - width));
  const Trapezoid<TypeParam> l{storage.data(), size};
  std::vector<double> x(2 * size);
  std::iota(x.begin(), x.end(), 1);
  std::vector<double> lx = x;
  std::vector<double> ltx = x;
  for (int j = 0; j < width; ++j) {
    for (int i = j + 1; i < size; ++i) {
      l[j][i] = entry(i, j);
      for (const int start : {0, size}) {
        lx[start + i] += entry(i, j) * x[start + j];
        ltx[start + j] += entry(i, j) * x[start + i];
      }
    }
  }
  for (const auto& kernels : available_kernels<TypeParam>()) {
    std::vector<double> w = lx;
    kernels.forward(l, width, w.data(), 2);
    EXPECT_EQ(w, x) << kernels.name;
    w = ltx;
    kernels.backward(l, width, w.data(), 2);
    EXPECT_EQ(w, x) << kernels.name;

    const auto in_lanes = [](const std::vector<double>& rows) {
      std::vector<double> block;
      for (const double value : rows) {
        for (int lane = 1; lane <= block_lanes; ++lane) block.push_back(lane * value);
      }
      return block;
    };
    w = in_lanes(lx);
    kernels.forward_block(l, width, w.data(), 2);
    EXPECT_EQ(w, in_lanes(x)) << kernels.name;
    w = in_lanes(ltx);
    kernels.backward_block(l, width, w.data(), 2);
    EXPECT_EQ(w, in_lanes(x)) << kernels.name;
  }
}

}  // namespace
}  // namespace lacuna::detail
