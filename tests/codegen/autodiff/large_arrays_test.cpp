// The gradient of a large array is not cleared if an adjoint is going to overwrite it. So each test leaves an old
// gradient in that memory first.
#include "tests/codegen/autodiff/fixture.hpp"

namespace lacuna::testing {
namespace {

class LargeArrays : public Gradients {
 protected:
  static constexpr int count = 17'000;

  LargeArrays() {
    set_input(Numbers(count, 3));
    x.grad().fill(100);
    y.grad().fill(100);
  }

  static Numbers with(double usual, const std::vector<std::pair<int, double>>& others = {}) {
    Numbers numbers(count, usual);
    for (const auto& [index, value] : others) numbers[index] = value;
    return numbers;
  }

  void add_up_y() {
    run([&] { for_each(y, [&](Int i) { loss += y[i]; }); });
  }

  Array<double> y = differentiable(Numbers(count));
};

TEST_F(LargeArrays, ALoopOverTheWholeArrayReplacesItsGradient) {
  const Program squares = launching([&] { for_each(x, [&](Int i) { loss += x[i] * x[i]; }); });
  EXPECT_EQ(gradient(squares), with(6));
  EXPECT_EQ(gradient([&] { squares(), squares(); }), with(12));
}

TEST_F(LargeArrays, ALoopOverAPartLeavesZerosElsewhere) {
  const auto part =
      kernel(context, "part", [&](Int begin, Int end) { parallel_for(begin, end, [&](Int i) { loss += x[i]; }); });
  EXPECT_EQ(gradient([&] { part(0, count); }), with(1));
  EXPECT_EQ(gradient([&] { part(0, count - 1); }), with(1, {{count - 1, 0}}));
  EXPECT_EQ(gradient([&] { part(1, count); }), with(1, {{0, 0}}));
}

TEST_F(LargeArrays, AStencilAndOtherLoadsAddUp) {
  const Program program = [&] {
    run([&] { parallel_for(1, count - 1, [&](Int i) { y[i] = x[i - 1] + 2 * x[i + 1] + x[i / count + 5]; }); });
    add_up_y();
  };
  EXPECT_EQ(gradient(program), with(3, {{0, 1}, {1, 1}, {5, count + 1}, {count - 2, 2}, {count - 1, 2}}));
  EXPECT_EQ(y.grad().to_vector(), with(0, {{0, 1}, {count - 1, 1}}));
}

TEST_F(LargeArrays, AGradientThatNoAdjointReachesIsZero) {
  const Program program = [&] {
    run([&] { for_each(x, [&](Int i) { y[i] = x[i]; }); });
    y.fill(1);
    add_up_y();
  };
  EXPECT_EQ(gradient(program), with(0));
}

TEST_F(LargeArrays, CopiesAndCheckpointsStartFromZeroToo) {
  const Program program = [&] {
    y.assign(x);
    checkpoint(3, [&](int) { run([&] { for_each(y, [&](Int i) { y[i] = 2 * y[i] + x[i]; }); }); });
    add_up_y();
  };
  EXPECT_EQ(gradient(program), with(15));
}

}  // namespace
}  // namespace lacuna::testing
