#include <lacuna/numerics/sampling.hpp>

#include "tests/codegen/autodiff/fixture.hpp"
#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

using Eigen::Vector2f;
using Rgb = Eigen::Vector3<std::uint8_t>;
using ::testing::ElementsAre;

template <class Result, class T, class Function>
std::vector<Result> mapped(Context& context, const std::vector<T>& values, const Function& function) {
  const Array<T> given(context, values);
  const Array<Result> results(context, given.size());
  kernel(context, "map", [&] { for_each(given, [&](Int n) { results[n] = function(given[n]); }); })();
  return results.to_vector();
}

/// Every channel of 8 bits, and a spread of those of 16 that has both ends.
template <class C>
std::vector<C> channels() {
  std::vector<C> all;
  for (int c = std::numeric_limits<C>::max(); c >= std::numeric_limits<C>::min(); c -= sizeof(C) == 1 ? 1 : 51)
    all.push_back(static_cast<C>(c));
  return all;
}

template <class C>
void expect_correct_rounding(Context& context) {
  constexpr double scale = std::numeric_limits<C>::max();
  std::vector<float> fractions;
  std::vector<float> near_halves;
  for (const C c : channels<C>()) {
    fractions.push_back(static_cast<float>(std::max(c / scale, -1.0)));
    const auto half = static_cast<float>((c + 0.5) / scale);
    near_halves.insert(near_halves.end(), {std::nextafter(half, -2.F), half, std::nextafter(half, 2.F)});
  }
  EXPECT_EQ(mapped<float>(context, channels<C>(), [](const auto& c) { return unpack_normalized(c); }), fractions);

  std::vector<C> nearest(near_halves.size());
  std::ranges::transform(near_halves, nearest.begin(), [](double x) {
    return static_cast<C>(std::round(std::clamp(x, -1.0, 1.0) * scale));  // a double holds the product exactly
  });
  EXPECT_EQ(mapped<C>(context, near_halves, [](const auto& x) { return pack_normalized<C>(x); }), nearest);
}

LACUNA_FOR_EVERY_EXECUTION(Textures);

TEST_P(Textures, EveryTypeOfChannelRoundsCorrectly) {
  expect_correct_rounding<std::uint8_t>(context);
  expect_correct_rounding<std::int8_t>(context);
  expect_correct_rounding<std::uint16_t>(context);
  expect_correct_rounding<std::int16_t>(context);
}

TEST_P(Textures, StoringClampsAndRefusesNaN) {
  const Array<Rgb, 2> image(context, {1, 2});
  const auto store = [&](const Eigen::Vector3d& color) { run([&] { store_texel(image(0, 1), color); }); };
  store({-INFINITY, 0.5, 7});
  EXPECT_THAT(image.to_vector(), ElementsAre(Rgb(0, 0, 0), Rgb(0, 128, 255)));
  EXPECT_TRUE(throws<KernelError>([&] { store({0, NAN, 0}); }, "NaN"));
}

TEST_P(Textures, TexelsHaveTheirCentersBetweenTheEdges) {
  const Array<std::uint8_t, 2> image(context, {2, 4});
  image.assign(std::vector<std::uint8_t>{0, 51, 102, 204, 255, 255, 255, 255});
  const auto sampled = [&](Border border, Filter filter) {
    const std::vector<Vector2f> uv{{0.25F, 0.375F}, {0.5F, 0.125F}, {0.25F, 1}, {0.25F, -0.125F}};
    return mapped<float>(context, uv, [&](const auto& p) { return sample_texture(image, p, border, filter); });
  };
  EXPECT_THAT(sampled(Border::clamp, Filter::linear), ElementsAre(0.2F, 0.5F, 0.8F, 0));
  EXPECT_THAT(sampled(Border::wrap, Filter::linear), ElementsAre(0.2F, 0.5F, 0.4F, 0.8F));
  EXPECT_THAT(sampled(Border::background, Filter::linear), ElementsAre(0.2F, 0.5F, 0.4F, 0));
  EXPECT_THAT(sampled(Border::wrap, Filter::nearest), ElementsAre(0.2F, 1, 0, 0.8F));
}

TEST_P(Textures, TheLowestSignedChannelBlendsAsMinusOne) {
  const auto line = array_of<Eigen::Vector2<std::int16_t>>({{-32768, 0}, {32767, -32767}});
  const auto at = [&](double u, Filter filter) {
    return value_of<Eigen::Vector2d>(
        [&] { return sample_texture(line, Eigen::Vector<double, 1>(u), Border::clamp, filter); });
  };
  EXPECT_EQ(at(0.5, Filter::linear), Eigen::Vector2d(0, -0.5));
  EXPECT_EQ(at(0.4, Filter::nearest), Eigen::Vector2d(-1, 0));
}

using TextureGradients = Gradients;

TEST_F(TextureGradients, ReachTheCoordinatesAndTexelsOfFloats) {
  const Array<std::uint8_t> bytes(context, std::vector<std::uint8_t>{51, 255});
  set_input({0.375, 2});
  const auto at = [&](const auto& texture) { return sample_texture(texture, Vector<double, 1>(x[0]), Border::clamp); };
  expect_gradient(launching([&] { loss += at(bytes); }), {2 * 0.8, 0});
  expect_gradient(launching([&] { loss += at(x); }), {0.75 + 2 * (2 - 0.375), 0.25});
}

}  // namespace
}  // namespace lacuna::testing
