#include <cmath>

#include <lacuna/runtime/graph/graph.hpp>
#include <lacuna/tape/tape.hpp>

#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

LACUNA_FOR_EVERY_EXECUTION(FastMath);

// The square of this is 1 + 2^-11 + 2^-24, whose last term only a fused operation keeps.
constexpr float just_above_one = 1 + 0x1p-12F;
constexpr float rounded_square = 1 + 0x1p-11F;

TEST_P(FastMath, FusesProductsIntoSumsAndDifferences) {
  const auto x = array_of(std::vector(37, just_above_one));
  const Array<Eigen::Vector4f> out(context, 37);
  const auto body = [&] {
    for_each(x, [&](Int i) {
      const Float square = x[i] * x[i];
      out[i] = Vector<float, 4>(square - rounded_square, rounded_square - square, square + -rounded_square,
                                -rounded_square + square);
    });
  };
  kernel(context, "fused", body, {.fast_math = true})();
  EXPECT_THAT(out.to_vector(), Each(Eigen::Vector4f(0x1p-24F, -0x1p-24F, 0x1p-24F, 0x1p-24F)));
  kernel(context, "exact", body)();
  EXPECT_THAT(out.to_vector(), Each(Eigen::Vector4f::Zero()));
}

TEST_P(FastMath, MultipliesByReciprocalsButDividesIntegers) {
  const auto quotient = [](auto a, auto b) { return a / b; };
  const auto fast = kernel(context, "fast", quotient, {.fast_math = true});
  EXPECT_EQ(fast(49.0, 49.0), 1 - 0x1p-53);
  EXPECT_EQ(fast(49, 49), 1);
  EXPECT_EQ(kernel(context, "exact", quotient)(49.0, 49.0), 1);
}

TEST_P(FastMath, HoldsInGraphsAndOnTapes) {
  const Array<float> x(context, std::vector{just_above_one}, {.differentiable = true});
  const Scalar<float> loss(context, {.differentiable = true});
  const auto measure =
      kernel(context, "measure", [&] { loss.value() = x[0] * x[0] - rounded_square; }, {.fast_math = true});
  graph(context, "graph", {}, [&] { measure(); }).run({});
  EXPECT_EQ(loss.read(), 0x1p-24F);

  loss.write(0);
  Tape tape(context);
  tape.record(measure);
  tape.backward(loss);
  EXPECT_EQ(loss.read(), 0x1p-24F);
  EXPECT_THAT(x.grad().to_vector(), ElementsAre(2 * just_above_one));
}

}  // namespace
}  // namespace lacuna::testing
