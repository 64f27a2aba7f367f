#include <lacuna/numerics/arrays.hpp>
#include <lacuna/numerics/reorder.hpp>
#include <lacuna/runtime/graph/graph.hpp>
#include <lacuna/runtime/trace/struct_reference.hpp>

#include "tests/codegen/autodiff/fixture.hpp"
#include "tests/support/device_vector.hpp"

struct Body {
  Eigen::Vector2d position;
  int kind;
  double mass;
};
LACUNA_STRUCT(Body, position, kind, mass);

namespace lacuna::testing {
namespace {

class Memory : public Gradients {
 protected:
  Memory() { set_input(scattered(24)); }

  Array<double> y = differentiable(Numbers(24), "y");
};

TEST_F(Memory, GathersAndScattersAtComputedIndices) {
  expect_right_twice([&] {
    y.fill(0.5);
    run([&] { for_each(x, [&](Int i) { y[i * i % 7] += x[i * 5 % 24] * x[i / 3]; }); });
    run([&] { for_each(x, [&](Int i) { x[i * 7 % 24] = y[i] * y[i % 5]; }); });
    weigh(x);
  });
}

TEST_F(Memory, ScatteredMinimaAndMaxima) {
  expect_right_twice([&] {
    y.assign(x);
    run([&] { for_each(x, [&](Int i) { atomic_max(y[i * i % 7], x[i] * x[i / 2]); }); });
    run([&] { for_each(x, [&](Int i) { atomic_min(x[i * i % 11], y[i] * 0.9); }); });
    run([&] { for_each(x, [&](Int i) { atomic_min(x[i], y[23 - i] * 1.3); }); });
    weigh(x);
  });
}

TEST_F(Memory, AScatteredTieIsSharedWithTheOldValue) {
  set_input({2, 2, 1, 2, 5, 0});
  y = differentiable({0, 0});
  const Program program = launching([&] {
    parallel_for(2, [&](Int i) { y[i] = x[5 * i]; });
    parallel_for(1, 5, [&](Int i) { atomic_max(y[i / 4], x[i]); });
    loss += 3 * y[0] + y[1];
  });
  expect_gradient(program, {1, 1, 0, 1, 1, 0});
}

TEST_F(Memory, HostWritesAndCopies) {
  expect_right_twice([&] {
    y.assign(x);
    y.write(3, 0.25);
    const Array<double> copy = y.clone();
    y.fill(2);
    weigh(y);
    y.assign(scattered(24, 5));
    run([&] { for_each(y, [&](Int i) { y[i] += copy[i] * x[i]; }); });
    weigh(y);
  });
}

TEST_F(Memory, PermutingAndGathering) {
  std::vector<int> reversed(24);
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  const Array<int> order(context, reversed);
  expect_right([&] {
    permute(order, x);
    weigh(x);
    weigh(gather(x, Array<int>(context, std::vector{3, 3, 9})));
  });
}

TEST_F(Memory, StructsInEitherStorage) {
  for (const Storage storage : {Storage::interleaved, Storage::separate}) {
    const Array<Body> bodies(context, 8, {.storage = storage, .differentiable = true});
    Layout<1> layout;
    const auto field =
        layout.root().pointer(4).bitmasked(4).place<Body>("body", {.storage = storage, .differentiable = true});
    Tree<1> tree = layout.finalize(context);
    expect_right_twice([&] {
      tree.clear();
      run([&] {
        for_each(bodies, [&](Int i) { bodies[i] = Struct<Body>{{x[i], x[i + 8]}, i, x[i + 16]}; });
        for_each(bodies, [&](Int i) { bodies[i].position *= bodies[i].mass * bodies[i].kind; });
        for_each(bodies, [&](Int i) { field[i + 3] = bodies[i]; });
        for_each(field, [&](Int i) { field[i].mass *= field[i + 1].position.y(); });
        for_each(field, [&](Int i) { loss += sin(field[i].mass + field[i - 1].position.x()); });
      });
    });
  }
}

TEST_F(Memory, BorrowedMemoryIsCopiedAtOnce) {
  DeviceVector<double> memory(context, std::vector{3.0, 0.0, 4.0, 0.0});
  x = Array<double>::borrow(context, memory.data(), 2, 2 * sizeof(double), {.differentiable = true});
  Tape tape(context);
  tape.record(launching([&] { for_each(x, [&](Int i) { x[i] *= x[i], loss += x[i] * x[i]; }); }));
  Array<double>::borrow(context, memory.data(), 4).fill(7);
  tape.backward(loss);
  EXPECT_THAT(x.grad().to_vector(), are_near({4 * 27, 4 * 64}));
  EXPECT_THAT(x.to_vector(), are_near({7, 7}));
}

TEST_F(Memory, GraphsRecordToo) {
  const auto mix = kernel(context, "mix", [](Array<double> from, Array<double> to, Double rate) {
    for_each(from, [&](Int i) { to[i] = sin(from[i]) + rate * from[23 - i]; });
  });
  const Graph twice = graph(context, "twice", {"a", "rate"},
                            [&](Array<double> a, Argument<double> rate) { mix(a, y, rate), mix(y, a, rate); });
  expect_right_twice([&] {
    for (const double rate : {0.3, 0.6}) twice.run({{"a", x}, {"rate", rate}});
    weigh(x);
  });
}

TEST_F(Memory, TheTapeKeepsOnlyWhatIsOverwrittenAndNeeded) {
  Tape tape(context);
  const auto scale = kernel(context, "scale", [&] { for_each(x, [&](Int i) { x[i] *= 2; }); });
  const auto square = kernel(context, "square", [&] { for_each(x, [&](Int i) { x[i] *= x[i]; }); });
  tape.record([&] { scale(), scale(), weigh(x); });
  EXPECT_EQ(tape.bytes_held(), 0);
  tape.record([&] { scale(), labeled("outer", [&] { labeled("inner", square); }), scale(), weigh(x); });
  ASSERT_EQ(tape.contents().size(), 1);
  EXPECT_EQ(tape.contents()[0].step, "outer / inner / kernel 'square'");
  EXPECT_THAT(tape.table(), ::testing::ContainsRegex(" 192  outer.*array 'x' of 24 elements"));
  tape.clear();
  EXPECT_EQ(tape.bytes_held(), 0);
}

TEST_F(Memory, TheGraphHasABoxForEachLabel) {
  Tape tape(context);
  tape.record([&] { labeled("a \"b\"", [&] { labeled("c", [&] { y.assign(x); }), loss.write(0); }); });
  EXPECT_EQ(tape.graphviz(), R"(digraph tape {
  subgraph cluster_0 {
    label = "a \"b\"";
    subgraph cluster_1 {
      label = "c";
      n0 [label = "assign", shape = box];
      n1 [label = "array 'x' of 24 elements"];
      n2 [label = "array 'y' of 24 elements"];
    }
    n3 [label = "write", shape = box];
    n4 [label = "scalar 'loss'"];
  }
  n1 -> n0;
  n0 -> n2;
  n3 -> n4;
}
)");
}

}  // namespace
}  // namespace lacuna::testing
