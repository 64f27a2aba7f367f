// An Eigen expression that is kept in an `auto` refers to its operands, which must still be there when it is used.
#include <Eigen/Geometry>

#include <lacuna/lacuna.hpp>

#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
struct Bead {
  Eigen::Vector3f position;
  float mass;
};
}  // namespace lacuna::testing
LACUNA_STRUCT(lacuna::testing::Bead, position, mass);

namespace lacuna::testing {
namespace {

using Eigen::Vector3f;

LACUNA_FOR_EVERY_EXECUTION(Lifetimes);

/// The area of the triangle whose corners are `point(0)` to `point(2)`. Each expression outlives the frame that made
/// it.
Float area(const auto& point) {
  const auto edge = [&](int to) { return point(to) - point(0); };
  const auto first = edge(1);
  const auto second = edge(2);
  return first.cross(second).norm() / 2;
}

const std::vector<Vector3f> corners{{1, 1, 1}, {4, 1, 1}, {1, 5, 1}};

TEST_P(Lifetimes, ElementsOutliveTheirStatement) {
  const Array<Vector3f> x(context, corners);
  const Array<Bead> beads(context, 3);
  const std::array scalars{Scalar<Vector3f>(context), Scalar<Vector3f>(context), Scalar<Vector3f>(context)};
  Layout<1> layout;
  const auto u = layout.root().dense(3).place<Vector3f>("u");
  const Tree<1> tree = layout.finalize(context);
  for (int n = 0; n < 3; ++n) beads.write(n, {corners[n], 1}), scalars[n].write(corners[n]), u.write(n, corners[n]);

  const auto area_of = [&](const auto& point) { return value_of<float>([&] { return area(point); }); };
  EXPECT_EQ(area_of([&](int n) -> decltype(auto) { return x[n]; }), 6);
  EXPECT_EQ(area_of([&](int n) -> decltype(auto) { return u(n); }), 6);
  EXPECT_EQ(area_of([&](int n) -> decltype(auto) { return scalars[n].value(); }), 6);
  EXPECT_EQ(area_of([&](int n) -> auto&& { return beads[n].position; }), 6);
  EXPECT_EQ(area_of([&](int n) { return x[n].template head<3>(); }), 6);
  EXPECT_EQ(area_of([&](int n) { return (x[n].array() * beads[n].mass).matrix(); }), 6);
  EXPECT_EQ(value_of<float>([&] {
              LocalArray<Vector3f, 3> local;
              for (int n = 0; n < 3; ++n) local[n] = x[n];
              return area([&](int n) -> decltype(auto) { return local[n]; }) +
                     area([&](int n) -> decltype(auto) { return std::as_const(local)[n]; });
            }),
            12);
}

TEST_P(Lifetimes, ResultsOfFunctionsOutliveTheirStatement) {
  const Array<Vector3f> x(context, corners);
  const Stencil stencil(x);
  const auto area_of = [&](const auto& point) { return value_of<float>([&] { return area(point); }); };
  EXPECT_EQ(area_of([&](int n) { return 1.f * abs(x[n]); }), 6);
  EXPECT_EQ(area_of([&](int n) { return 1.f * cast<float>(floor_to_int(x[n])); }), 6);
  EXPECT_EQ(area_of([&](int n) { return 1.f * select(x[n].x() > 0, x[n], -x[n]); }), 6);
  EXPECT_EQ(area_of([&](int n) { return 1.f * stop_gradient(x[n]); }), 6);
  EXPECT_EQ(area_of([&](int n) { return 1.f * stencil[n]; }), 6);
  EXPECT_EQ(area_of([&](int n) { return 1.f * sample_linear(x, Vector<float, 1>(Float(n)), Border::clamp); }), 6);
  EXPECT_NEAR(area_of([&](int n) { return x[n].norm() * normalized(x[n]); }), 6, 1e-4);
}

}  // namespace
}  // namespace lacuna::testing
