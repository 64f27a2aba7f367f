#include <cmath>
#include <limits>

#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

LACUNA_FOR_EVERY_EXECUTION(Arithmetic);

static_assert(std::same_as<decltype(Int() * 0.5), Double>);
static_assert(std::same_as<decltype(Int() * 0.5f), Float>);
static_assert(std::same_as<decltype(Var<std::uint8_t>() + Var<std::int8_t>()), Int>);
static_assert(std::same_as<decltype(Int() + 1U), Var<unsigned>>);
static_assert(std::same_as<decltype(sqrt(Int())), Double>);

TEST_P(Arithmetic, PromotesAsCppDoes) {
  EXPECT_EQ(value_of<double>([] { return Int(3) * 0.5; }), 1.5);
  EXPECT_EQ(value_of<int>([] { return Var<std::uint8_t>(200) + Var<std::uint8_t>(100); }), 300);
  EXPECT_EQ(value_of<bool>([] { return Int(-1) < 1U; }), false);
  EXPECT_EQ(value_of<int>([] { return Bool(true) + Bool(true); }), 2);
}

TEST_P(Arithmetic, IntegersWrapAndDivideTowardsZero) {
  const auto a = array_of<int>({7, -7, 7, INT_MIN, INT_MAX});
  const auto b = array_of<int>({2, 2, -2, -1, 1});
  const Array<Eigen::Vector3i> out(context, 5);
  run([&] { for_each(a, [&](Int i) { out[i] = Vector<int, 3>(a[i] / b[i], a[i] % b[i], a[i] + b[i]); }); });
  using V = Eigen::Vector3i;
  EXPECT_THAT(out.to_vector(),
              ElementsAre(V(3, 1, 9), V(-3, -1, -5), V(-3, 1, 5), V(INT_MIN, 0, INT_MAX), V(INT_MAX, 0, INT_MIN)));
}

TEST_P(Arithmetic, ALongShiftMovesEveryBitOut) {
  const auto counts = array_of<int>({1, 31, 32, 100, -1});
  const Array<int> left(context, 5);
  const Array<int> right(context, 5);
  run([&] {
    for_each(counts, [&](Int i) {
      left[i] = 3 << counts[i];
      right[i] = -8 >> counts[i];
    });
  });
  EXPECT_THAT(left.to_vector(), ElementsAre(6, INT_MIN, 0, 0, 0));
  EXPECT_THAT(right.to_vector(), ElementsAre(-4, -1, -1, -1, -1));
}

TEST_P(Arithmetic, ASumOfProductsIsNotContracted) {
  const auto x = array_of<float>({1 + 0x1p-12f});
  EXPECT_EQ(value_of<float>([&] { return x[0] * x[0] - 1.0f; }), 0x1p-11f);
  EXPECT_EQ(value_of<float>([&] { return fma(x[0], x[0], -1.0f); }), 0x1p-11f + 0x1p-24f);
}

TEST_P(Arithmetic, MinAndMaxKeepANaN) {
  const auto x = array_of<float>({1, NAN, INFINITY});
  EXPECT_TRUE(std::isnan(value_of<float>([&] { return min(x[0], x[1]); })));
  EXPECT_TRUE(std::isnan(value_of<float>([&] { return max(x[1], x[0]); })));
  EXPECT_TRUE(value_of<bool>([&] { return isnan(x[1]) && isinf(x[2]) && isfinite(x[0]) && !isfinite(x[1]); }));
  EXPECT_EQ(value_of<float>([&] { return clamp(x[2], 0.0f, 4.0f); }), 4);
}

TEST_P(Arithmetic, FloatsAtTheEdgeOfAnIntegerTypeConvert) {
  const auto x = array_of<double>({-2147483648.9, 2147483647.9, -0.9, 255.9});
  EXPECT_EQ(value_of<int>([&] { return cast<int>(x[0]); }), INT_MIN);
  EXPECT_EQ(value_of<int>([&] { return cast<int>(x[1]); }), INT_MAX);
  EXPECT_EQ(value_of<int>([&] { return cast<std::uint8_t>(x[2]) + cast<std::uint8_t>(x[3]); }), 255);
  EXPECT_EQ(value_of<int>([&] { return floor_to_int(x[2]); }), -1);
}

/// Applies every maths function to `x`, for a host number and a traced one alike.
template <class T>
Eigen::Matrix<T, 28, 1> every_function(const T& x) {
  using std::abs, std::sqrt, std::cbrt, std::floor, std::ceil, std::round, std::trunc, std::sin, std::cos, std::tan;
  using std::asin, std::acos, std::atan, std::sinh, std::cosh, std::tanh, std::exp, std::exp2, std::expm1, std::log;
  using std::log2, std::log10, std::log1p, std::erf, std::atan2, std::pow, std::hypot, std::copysign;
  const T size = abs(x);
  const T unit = x / 8;
  Eigen::Matrix<T, 28, 1> result;
  result << size, sqrt(size), cbrt(x), floor(x), ceil(x), round(x), trunc(x), sin(x), cos(x), tan(x), asin(unit),
      acos(unit), atan(x), sinh(x), cosh(x), tanh(x), exp(x), exp2(x), expm1(x), log(size), log2(size), log10(size),
      log1p(size), erf(unit), atan2(x, size), pow(size, x), hypot(x, unit), copysign(size + 1, x);
  return result;
}

template <class T>
void expect_functions_match_the_host(Context& context) {
  constexpr int count = 61;
  const Array<T> x(context, count);
  for (int index = 0; index < count; ++index) x.write(index, T(index - 30) / 4 + (index % 3 == 0 ? T(0.01) : 0));
  const Array<Eigen::Matrix<T, 28, 1>> y(context, count);
  kernel(context, "functions", [&] { for_each(x, [&](Int i) { y[i] = every_function<Var<T>>(x[i]); }); })();
  for (int index = 0; index < count; ++index) {
    const auto expected = every_function<long double>(x.read(index));
    for (int function = 0; function < expected.size(); ++function) {
      const auto wanted = static_cast<double>(expected[function]);
      EXPECT_NEAR(y.read(index)[function], wanted, 2 * std::numeric_limits<T>::epsilon() * std::abs(wanted))
          << "function " << function << " of " << x.read(index);
    }
  }
}

TEST_P(Arithmetic, FloatFunctionsMatchTheHost) { expect_functions_match_the_host<float>(context); }
TEST_P(Arithmetic, DoubleFunctionsMatchTheHost) { expect_functions_match_the_host<double>(context); }

}  // namespace
}  // namespace lacuna::testing
