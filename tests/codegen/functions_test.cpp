#include <bit>
#include <random>

#include <lacuna/runtime/trace/coefficientwise.hpp>

#include "tests/codegen/autodiff/fixture.hpp"
#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

LACUNA_FOR_EVERY_EXECUTION(Functions);

/// Every pair of special values, then quotients that are nearly whole and of every size, then random bits.
template <class T, class Bits>
std::vector<Eigen::Vector2<T>> hard_divisions() {
  using Limits = std::numeric_limits<T>;
  const T special[] = {0,
                       -T{0},
                       1,
                       -3,
                       T(0.1),
                       Limits::max(),
                       Limits::min(),
                       Limits::denorm_min(),
                       49,
                       Limits::infinity(),
                       -Limits::infinity(),
                       Limits::quiet_NaN()};
  std::vector<Eigen::Vector2<T>> pairs;
  for (const T x : special) {
    for (const T y : special) pairs.emplace_back(x, y);
  }
  std::mt19937_64 engine(1);
  for (int n = 0; n < 600; ++n) {
    const T y = std::uniform_real_distribution<T>(-2, 2)(engine);
    const T multiple = y * static_cast<T>(engine() >> (63 - n / 10));
    for (const T x : {multiple, std::nextafter(multiple, T{0}), -std::nextafter(multiple, 2 * multiple)})
      pairs.emplace_back(x, y);
  }
  const auto any = [&] { return std::bit_cast<T>(static_cast<Bits>(engine())); };
  for (int n = 0; n < 200; ++n) pairs.push_back({any(), any()});
  return pairs;
}

template <class T, class Bits>
void expect_exact_remainders(Context& context) {
  const auto pairs = hard_divisions<T, Bits>();
  const Array<Eigen::Vector2<T>> operands(context, pairs);
  const Array<T> rests(context, operands.size());
  kernel(context, "fmod", [&] { for_each(rests, [&](Int n) { rests[n] = fmod(operands[n][0], operands[n][1]); }); })();
  const std::vector<T> found = rests.to_vector();
  for (std::size_t n = 0; n < pairs.size(); ++n) {
    const T expected = std::fmod(pairs[n][0], pairs[n][1]);
    const bool is_same = std::bit_cast<Bits>(found[n]) == std::bit_cast<Bits>(expected);
    ASSERT_TRUE(std::isnan(expected) ? std::isnan(found[n]) : is_same) << pairs[n].transpose() << " gave " << found[n];
  }
}

TEST_P(Functions, FmodOfFloatsIsExact) { expect_exact_remainders<float, std::uint32_t>(context); }
TEST_P(Functions, FmodOfDoublesIsExact) { expect_exact_remainders<double, std::uint64_t>(context); }

TEST_P(Functions, FmodTakesVectorsAndUniformNumbers) {
  const auto x = array_of<Eigen::Vector2d>({{7.5, -0x1p200}});
  EXPECT_EQ(value_of<Eigen::Vector2d>([&] { return fmod(x[0], 3.0); }), Eigen::Vector2d(1.5, -1));
}

TEST_P(Functions, BitCastKeepsEveryBit) {
  const std::vector<int> words{0x3F800000, INT_MIN, 1, 0x7FC01234, -0x40000000, 0x7F800001};
  const auto given = array_of(words);
  const Array<float> floats(context, given.size());
  const Array<int> back(context, given.size());
  run([&] {
    for_each(given, [&](Int n) { floats[n] = bit_cast<float>(given[n]); });
    for_each(given, [&](Int n) { back[n] = bit_cast<int>(floats[n]); });
  });
  EXPECT_EQ(floats.read(0), 1);
  EXPECT_EQ(floats.read(4), -2);
  EXPECT_EQ(back.to_vector(), words);
  EXPECT_EQ(value_of<std::int64_t>([&] { return bit_cast<int>(floats[4]); }), -0x40000000);
  EXPECT_EQ(value_of<std::int64_t>([] { return bit_cast<int>(Float(-2)); }), -0x40000000);
  EXPECT_EQ(value_of<std::int64_t>([&] { return bit_cast<unsigned>(given[1]); }), 0x80000000);
  EXPECT_EQ(value_of<std::uint64_t>([&] { return bit_cast<std::uint64_t>(Double(floats[4])); }), 0xC000000000000000);
  EXPECT_EQ(value_of<Eigen::Vector2f>([&] { return bit_cast<float>(Index<2>(given[0], given[4])); }),
            Eigen::Vector2f(1, -2));
}

TEST_P(Functions, BitCastTakesALoopsCounter) {
  const Array<float> steps(context, 19);
  run([&] { for_each(steps, [&](Int n) { steps[n] = bit_cast<float>(n + 0x4B000000); }); });
  for (int n = 0; n < steps.size(); ++n) EXPECT_EQ(steps.read(n), 0x1p23F + n);
}

TEST_P(Functions, TheStandardNamesTakeTracedValues) {
  const auto x = array_of<float>({4, -9, NAN});
  const Array<float> y(context, 12);
  run([&] {
    const Float four = x[0];
    const Float results[] = {std::max(x[0], x[1]),  std::min(four, -four),       std::max(x[1], 0.5F),
                             std::pow(four, 2),     std::sqrt(std::abs(x[1])),   std::clamp(four + 1, -four, four),
                             std::fabs(x[1]),       std::clamp(x[1], -1.F, 1.F), std::fmax(x[2], x[1]),
                             std::fmin(four, x[2]), std::fmod(x[1], four),       std::isnan(x[2])};
    for (int n = 0; n < std::ssize(results); ++n) y[n] = results[n];
  });
  EXPECT_THAT(y.to_vector(), ElementsAre(4, -4, 0.5, 16, 3, 4, 9, -1, -9, 4, -1, 1));
}

TEST_P(Functions, GenericCodeFindsMinAndMaxOfTwoElements) {
  const auto x = array_of<int>({4, -9});
  const auto spread = [](const auto& a, const auto& b) {
    using std::max, std::min;
    return max(a, b) - min(a, b);
  };
  EXPECT_EQ(value_of<int>([&] { return spread(x[0], x[1]); }), 13);
}

static_assert(std::same_as<decltype(std::max(1, 2)), const int&> && std::max<double>(1, 2.5) == 2.5);

using FunctionGradients = Gradients;

TEST_F(FunctionGradients, FmodFallsByTheNumberOfWholeDivisors) {
  const Program remainder = launching([&] { loss += fmod(x[0], x[1]); });
  set_input({-7.5, 2});
  expect_gradient(remainder, {1, 3});
  set_input({1, 0.1});  // the quotient rounds to 10, but 0.1 is a little more than a tenth
  expect_gradient(remainder, {1, -9});
  set_input({7.5, -2});
  expect_right_twice(launching([&] { loss += sin(fmod(x[0] * x[0], x[1] * x[1] * x[1])); }));
}

TEST_F(FunctionGradients, NothingPassesThroughBits) {
  set_input({-3});
  const auto power_of_two = [&] { return bit_cast<double>(bit_cast<std::int64_t>(x[0]) & 0x7FF0000000000000); };
  expect_gradient(launching([&] { loss += bit_cast<double>(x[0]) * power_of_two(); }), {2});
}

#ifdef __aarch64__
TEST(Neon, MultipliesFourFloatsAtOnce) {
  Context context;
  const Array<float> x(context, 64);
  const auto square = kernel(context, "square", [&] { for_each(x, [&](Int i) { x[i] = x[i] * x[i]; }); });
  EXPECT_THAT(square.listing(Listing::assembly), ::testing::ContainsRegex("fmul.v[0-9]+\\.4s"));
}
#endif

}  // namespace
}  // namespace lacuna::testing
