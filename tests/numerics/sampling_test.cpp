#include <climits>
#include <random>

#include <lacuna/numerics/sampling.hpp>

#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

using Eigen::Vector2d;
using Eigen::Vector2f;
using Eigen::Vector3f;
using ::testing::ElementsAre;

/// `sample` at each of the positions, which a kernel reads from memory.
template <class T, class Position, class Sample>
std::vector<T> at_each(Context& context, const std::vector<Position>& positions, const Sample& sample) {
  const Array<Position> x(context, positions);
  const Array<T> result(context, x.size());
  kernel(context, "sample", [&] { for_each(x, [&](Int n) { result[n] = sample(x[n]); }); })();
  return result.to_vector();
}

/// The rows (1, 2, 3) and (11, 12, 13).
template <class T>
Array<T, 2> picture(Context& context) {
  const Array<T, 2> array(context, {2, 3});
  array.assign(std::vector<T>{1, 2, 3, 11, 12, 13});
  return array;
}

LACUNA_FOR_EVERY_EXECUTION(Sampling);

TEST_P(Sampling, NearestRoundsHalvesUpAndFollowsTheBorder) {
  const Array<int, 2> array = picture<int>(context);
  const auto nearest = [&](Border border) {
    const std::vector<Vector2f> x{{0.49999997F, 1.5F}, {0.5F, -0.5F}, {-0.6F, 1}, {1, 3}, {-7, 2e9F}};
    return at_each<int>(context, x, [&](const auto& p) { return sample_nearest(array, p, border, -1); });
  };
  EXPECT_THAT(nearest(Border::background), ElementsAre(3, 11, -1, -1, -1));
  EXPECT_THAT(nearest(Border::clamp), ElementsAre(3, 11, 2, 13, 3));
  EXPECT_THAT(nearest(Border::wrap), ElementsAre(3, 11, 12, 11, 13));
}

TEST_P(Sampling, LinearBlendsBytesAndFollowsTheBorder) {
  const Array<std::uint8_t, 2> array = picture<std::uint8_t>(context);
  const auto linear = [&](Border border) {
    const std::vector<Vector2f> x{{1, 2}, {0.5F, 0.25F}, {0, 2.5F}, {-0.25F, 0}, {-40, 31}};
    return at_each<float>(context, x, [&](const auto& p) { return sample_linear(array, p, border, 101); });
  };
  EXPECT_THAT(linear(Border::background), ElementsAre(13, 6.25, 52, 26, 101));
  EXPECT_THAT(linear(Border::clamp), ElementsAre(13, 6.25, 3, 1, 3));
  EXPECT_THAT(linear(Border::wrap), ElementsAre(13, 6.25, 2, 3.5, 2));
}

TEST_P(Sampling, LinearReproducesAMultilinearVectorFunctionInFieldsAndArrays) {
  const auto function = [](float x, float y, float z) { return Vector2f(x * y * z - 2 * y, 1 + x - y * z); };
  Layout<3> layout({.origin = {-4, -4, -4}});
  const auto field = layout.root().pointer(4).bitmasked(2).place<Vector2f>("field");
  const Tree<3> tree = layout.finalize(context);
  const Array<Vector2f, 3> array(context, 4);
  for (int n = 0; n < 64; ++n) {
    const Coordinates<3> p{n / 16, n / 4 % 4, n % 4};
    array.write(p, function(p[0], p[1], p[2]));
    field.write({p[0] - 2, p[1] - 2, p[2] - 2}, array.read(p));
  }
  std::mt19937 engine(1);
  std::vector<Vector3f> x(50);
  for (Vector3f& p : x) p = Vector3f::NullaryExpr([&] { return std::uniform_real_distribution(0.F, 3.F)(engine); });

  const auto from_array =
      at_each<Vector2f>(context, x, [&](const auto& p) { return sample_linear(array, p, Border::background); });
  const auto from_field =
      at_each<Vector2f>(context, x, [&](const auto& p) { return sample_linear(field, p - Vector3f(2, 2, 2)); });
  for (std::size_t n = 0; n < x.size(); ++n) {
    EXPECT_LT((from_array[n] - function(x[n][0], x[n][1], x[n][2])).norm(), 1e-5);
    EXPECT_LT((from_field[n] - from_array[n]).norm(), 1e-5);
  }
}

TEST_P(Sampling, TakesMatricesAndOneToFourAxes) {
  const Eigen::Matrix2f matrix{{4, 8}, {12, 16}};
  const Array<Eigen::Matrix2f> line = array_of<Eigen::Matrix2f>({matrix, 5 * matrix});
  const auto at = [](double x) { return Vector<double, 1>(Double(x)); };
  EXPECT_EQ(value_of<Eigen::Matrix2f>([&] { return sample_linear(line, at(0.25), Border::clamp); }), 2 * matrix);
  EXPECT_EQ(value_of<Eigen::Matrix2f>([&] { return sample_nearest(line, at(-2), Border::wrap); }), matrix);

  const Array<float, 4> cell(context, 1);
  cell.fill(32);
  EXPECT_EQ(value_of<float>([&] { return sample_linear(cell, Eigen::Vector4f::Constant(0.5F), Border::background); }),
            2);
}

TEST_P(Sampling, AFieldReadsItsBackgroundOrStaysInABoxAndActivatesNothing) {
  Layout<2> layout({.origin = {-8, -8}});
  const auto cells = layout.root().pointer(4).bitmasked(4);
  const auto field = cells.place<double>("field", {.background = 100});
  const Tree<2> tree = layout.finalize(context);
  for (const int i : {-1, 0, 1}) field.write({i, 0}, 4 * i);
  const std::vector<Vector2d> x{{-0.75, 0}, {1.5, 0}, {-5, 0.25}, {1e9, 0}};
  const Box<2> box{{-1, 0}, {2, 1}};
  const auto sampled = [&](const auto& sample) { return at_each<double>(context, x, sample); };

  EXPECT_THAT(sampled([&](const auto& p) { return sample_linear(field, p); }), ElementsAre(-3, 52, 100, 100));
  EXPECT_THAT(sampled([&](const auto& p) { return sample_nearest(field, p); }), ElementsAre(-4, 100, 100, 100));
  EXPECT_THAT(sampled([&](const auto& p) { return sample_linear(field, p, Border::wrap, box); }),
              ElementsAre(-3, 0, 4, 4));
  EXPECT_THAT(sampled([&](const auto& p) { return sample_nearest(field, p, Border::clamp, box); }),
              ElementsAre(-4, 4, -4, 4));
  EXPECT_EQ(tree.active_count(cells), 3);

  const auto in_box = [&](Border border, const Box<2>& bounds) {
    return [=] { (void)sample_linear(field, Vector2d(0, 0), border, bounds); };
  };
  EXPECT_TRUE(
      throws<UsageError>([&] { run(in_box(Border::wrap, {{0, 3}, {1, 3}})); }, "'field'", "empty along axis 1"));
  EXPECT_TRUE(throws<UsageError>([&] { run(in_box(Border::background, box)); }, "'field'", "no box"));
}

TEST_P(Sampling, APositionInNoCellIsAnErrorAtEveryBorder) {
  const Array<float, 2> array = picture<float>(context);
  for (const Border border : {Border::background, Border::clamp, Border::wrap}) {
    const auto linear = [&](const auto& p) { return sample_linear(array, p, border); };
    const auto nearest = [&](const auto& p) { return sample_nearest(array, p, border); };
    for (const double bad : {double{NAN}, -double{INFINITY}, INT_MAX + 0.5}) {
      const std::vector<Vector2d> x{{0, 0}, {0, bad}};
      EXPECT_TRUE(throws<KernelError>([&] { at_each<float>(context, x, linear); }, "'sample'", "NaN"));
      EXPECT_TRUE(throws<KernelError>([&] { at_each<float>(context, x, nearest); }, "'sample'", "NaN"));
    }
  }
}

TEST_P(Sampling, ACellWithNoWeightMayBeInfinite) {
  const Array<float, 2> distance(context, {2, 2});
  distance.assign(std::vector<float>{2, INFINITY, INFINITY, NAN});
  EXPECT_EQ(value_of<float>([&] { return sample_linear(distance, Vector2f(0, 0), Border::clamp); }), 2);
}

TEST_P(Sampling, AnEmptyArrayHasOnlyItsBackground) {
  const Array<float, 2> empty(context, {0, 3});
  const auto sample = [&](Border border) {
    return value_of<float>([&] { return sample_linear(empty, Vector2f(0, 0), border, 5); });
  };
  EXPECT_EQ(sample(Border::background), 5);
  EXPECT_TRUE(throws<KernelError>([&] { sample(Border::clamp); }, "0 x 3 elements"));
  EXPECT_TRUE(throws<KernelError>([&] { sample(Border::wrap); }, "0 x 3 elements"));
}

}  // namespace
}  // namespace lacuna::testing
