// Bodies so stiff that `float` rounds their inertia out of the Hessian.
#include <random>

#include "tests/numerics/energies/fixture.hpp"

namespace lacuna::testing {
namespace {

/// Two boxes of eight nodes, with a spring between any two nodes of a box.
class StiffBodies : public ::testing::Test {
 protected:
  using Node = Eigen::Vector3f;
  using Options = MinimizeOptions<Node>;
  static constexpr int nodes = 16;

  StiffBodies() {
    std::vector<Eigen::Vector2i> pairs;
    std::vector<float> lengths;
    for (int a = 0; a < nodes; ++a) {
      rest[a] =
          Node(0, 1, a < 8 ? 0 : 2) + 0.5F * Eigen::Vector3i(a % 2, a / 2 % 2, a / 4 % 2).cast<float>() + noise(0.05F);
      for (int b = a - a % 8; b < a; ++b) {
        pairs.emplace_back(a, b);
        lengths.push_back((rest[a] - rest[b]).norm());
      }
    }
    energy.add_term("springs", Array<Eigen::Vector2i>(context, pairs),
                    [this, length = Array<float>(context, lengths)](Int e, Vector<float, 3> a, Vector<float, 3> b) {
                      return stiffness.value() * pow((a - b).norm() - length[e], 2) / 2;
                    });
  }

  Node noise(float size) {
    return Node::NullaryExpr([&] { return size * (static_cast<float>(random() % 2001) / 1000 - 1); });
  }

  /// One implicit step from `start`, towards where the nodes would go with no springs.
  void expect_to_reach(const std::vector<Node>& start, const std::function<Node(int)>& goal) {
    std::vector<Node> goals(nodes);
    for (int n = 0; n < nodes; ++n) goals[n] = goal(n);
    energy.add_term("inertia", [free = Array<Node>(context, goals)](Int n, Vector<float, 3> p) {
      return (p - Vector<float, 3>(free[n])).squaredNorm() / 2;
    });
    const auto expect = [&](float ratio, const Options& options) {
      stiffness.write(ratio);
      x.assign(start);
      const MinimizeReport report = minimize(energy, options);
      ASSERT_TRUE(is_ok(report)) << ratio;
      for (int n = 0; n < nodes; ++n) ASSERT_LT((x.read(n) - goals[n]).norm(), 2e-4) << ratio;
    };
    expect(1e8F, {});
    if (on_simulator()) return;
    expect(1e12F, {});
    expect(1e12F, {.iterative = IterativeSteps{}});
  }

  TestContext context;
  std::mt19937 random{3};
  std::vector<Node> rest{nodes};
  Array<Node> x{context, nodes};
  Scalar<float> stiffness{context};
  Energy<Node> energy{context, x};
};

TEST_F(StiffBodies, FallEachAtItsOwnSpeed) {
  expect_to_reach(rest, [&](int n) -> Node { return rest[n] + Node(0, n < 8 ? -1e-3F : 3e-3F, 0); });
}

TEST_F(StiffBodies, FallWhileTheyRegainTheirShape) {
  std::vector<Node> dented = rest;
  for (Node& node : dented) node += noise(5e-3F);
  expect_to_reach(dented, [&](int n) -> Node { return rest[n] - Node(0, 1e-3F, 0); });
}

TEST_F(StiffBodies, Turn) {
  const Eigen::AngleAxisf turn(0.02F, Node(1, 2, 2) / 3);
  expect_to_reach(rest, [&](int n) -> Node { return n < 8 ? turn * rest[n] : turn.inverse() * rest[n]; });
}

TEST_F(StiffBodies, SwingAboutAFixedNodeOrAHinge) {
  energy.fix({0, 8, 9});
  const Eigen::AngleAxisf about_node(0.02F, Node(1, 2, 2) / 3);
  const Eigen::AngleAxisf about_hinge(0.01F, (rest[9] - rest[8]).normalized());
  expect_to_reach(rest, [&](int n) -> Node {
    return n < 8 ? rest[0] + about_node * (rest[n] - rest[0]) : rest[8] + about_hinge * (rest[n] - rest[8]);
  });
}

TEST_F(StiffBodies, SwingOnAStiffPinAndAJoint) {
  // Node 0 is held in place, and node 8 is held to node 7.
  const Array<Eigen::Vector3i> held(context, std::vector<Eigen::Vector3i>{{0, 7, 8}});
  energy.add_term("joints", held, [&](Int, Vector<float, 3> pinned, Vector<float, 3> a, Vector<float, 3> b) {
    return stiffness.value() * ((pinned - rest[0]).squaredNorm() + (b - a - Node(rest[8] - rest[7])).squaredNorm()) / 2;
  });
  const Eigen::AngleAxisf turn(0.02F, Node(2, -1, 2) / 3);
  const Node carried = rest[0] + turn * (rest[7] - rest[0]) - rest[7];
  expect_to_reach(rest, [&](int n) -> Node {
    return n < 8 ? rest[0] + turn * (rest[n] - rest[0])
                 : Node(rest[8] + carried + turn.inverse() * (rest[n] - rest[8]));
  });
}

TEST_F(StiffBodies, WithNoInertiaSayThatHangingNeedsDouble) {
  energy.fix({0, 8});
  energy.add_term("weight", [](Int, Vector<float, 3> p) { return 1e-3F * p.y(); });
  stiffness.write(1e9F);
  x.assign(rest);
  EXPECT_NE(minimize(energy).message.find("use double"), std::string::npos);
}

TEST_F(StiffBodies, RestUnderLoadsThatBalanceAndHaveNoMinimumUnderTheirWeight) {
  const Array<float> load(context, nodes);
  energy.add_term("load", [&](Int n, Vector<float, 3> p) { return load[n] * p.y(); });
  stiffness.write(1e8F);
  x.assign(rest);
  EXPECT_TRUE(is_ok(minimize(energy)));
  for (int n = 0; n < nodes; ++n) EXPECT_LT((x.read(n) - rest[n]).norm(), 1e-5);
  load.write(0, 0.1F);
  load.write(2, -0.1F);
  EXPECT_TRUE(is_ok(minimize(energy)));
  load.fill(1e-3F);
  EXPECT_EQ(minimize(energy).status, Status::singular);
}

}  // namespace
}  // namespace lacuna::testing
