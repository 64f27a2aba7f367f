// A layout with no bounds has cells at both ends of the range of `int`, which are not each other's neighbours.
#include <climits>

#include <lacuna/lacuna.hpp>

#include "tests/codegen/every_execution.hpp"

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

class IntRange : public EveryExecution {
 protected:
  IntRange() {
    u.write(INT_MIN, 5);
    u.write(INT_MAX, 7);
  }

  /// `read(i)` with `i` as a constant, as an argument and as data, which must all agree.
  float at(int i, const auto& read) {
    const Array<int> data = array_of<int>({i});
    const auto result = value_of<float>([&] { return read(Int(i)); });
    EXPECT_EQ(kernel(context, "argument", [&](Int cell) { return Float(read(cell)); })(i), result);
    EXPECT_EQ(value_of<float>([&] { return read(data[0]); }), result);
    return result;
  }

  Layout<1> layout;
  Node<1> cells = layout.root().hash().bitmasked(8);
  Field<float, 1> u = cells.place<float>("u", {.background = -1, .differentiable = true});
  Field<float, 1> v = cells.place<float>("v", {.differentiable = true});
  Tree<1> tree = layout.finalize(context);
};
INSTANTIATE_TEST_SUITE_P(, IntRange, ::testing::Values(Execution::simd, Execution::scalar, Execution::interpreter),
                         execution_name);

TEST_P(IntRange, AStepPastEitherEndReadsTheBackground) {
  const Array<int> one = array_of<int>({1});
  EXPECT_EQ(at(INT_MAX, [&](Int i) { return u[i + 1]; }), -1);
  EXPECT_EQ(at(INT_MIN, [&](Int i) { return u[i - 1]; }), -1);
  EXPECT_EQ(at(INT_MAX, [&](Int i) { return u[one[0] + i]; }), -1);
  EXPECT_EQ(at(INT_MIN, [&](Int i) { return u[-i]; }), -1);
  EXPECT_EQ(at(1 << 30, [&](Int i) { return u[i + i]; }), -1);
  EXPECT_EQ(at(INT_MAX / 2, [&](Int i) { return u[2 * i + 2]; }), -1);
  EXPECT_EQ(at(INT_MAX, [&](Int i) { return u[select(one[0] > 0, i + 1, i - 1)]; }), -1);
  EXPECT_EQ(at(INT_MAX, [&](Int i) { return Float(is_active(cells, i + 1)); }), 0);
}

TEST_P(IntRange, StepsAreFollowedThroughLoopsAndBranches) {
  const auto after = [&](int steps) {
    return at(INT_MAX - 2, [&](Int i) {
      for_range(0, 9, [&](Int step) { if_(step < steps, [&] { i += 1; }); });
      return u[i];
    });
  };
  EXPECT_EQ(after(2), 7);
  EXPECT_EQ(after(3), -1);
  EXPECT_EQ(at(INT_MIN + 2,
               [&](Int i) {
                 Float sum = 0;
                 Int count = 0;
                 while_([&] { return count < 4; }, [&] { sum += u[i], --i, ++count; });
                 return sum;
               }),
            2);
}

TEST_P(IntRange, ASumThatEndsInRangeFindsItsCell) {
  const Array<int> one = array_of<int>({1});
  EXPECT_EQ(at(INT_MAX - 1, [&](Int i) { return u[i + 1]; }), 7);
  EXPECT_EQ(at(INT_MAX, [&](Int i) { return u[i + one[0] - 1]; }), 7);
  EXPECT_EQ(at(-1, [&](Int i) { return u[i - INT_MIN]; }), 7);
}

TEST_P(IntRange, AProductPastEitherEndIsOutsideToo) {
  u.write(0, 9);
  const Array<int> numbers = array_of<int>({1 << 30, 4, 1 << 16, -(1 << 29)});
  const auto read = [&](const auto& index) { return value_of<float>([&] { return u[index()]; }); };
  EXPECT_EQ(read([&] { return numbers[0] * 2; }), -1);
  EXPECT_EQ(read([&] { return numbers[0] * numbers[1]; }), -1);
  EXPECT_EQ(read([&] { return numbers[0] << 2; }), -1);
  EXPECT_EQ(read([&] { return numbers[2] * numbers[2] * numbers[2] * numbers[2]; }), -1);
  EXPECT_EQ(kernel(context, "argument", [&](Int cell) { return Float(u[4 * cell]); })(1 << 30), -1);
  EXPECT_EQ(read([&] { return numbers[3] * numbers[1]; }), 5);
  EXPECT_EQ(read([&] { return 2 * numbers[0] - 1; }), 7);
  EXPECT_TRUE(throws<KernelError>([&] { run([&] { v[numbers[0] * numbers[1]] = 1; }); }, "wrapped around", "unsigned"));
  EXPECT_EQ(v.read(0), 0);
}

TEST_P(IntRange, AHashMayWrapAround) {
  run([&] { parallel_for(2000, [&](Int n) { v[n * 1664525 + 1013904223] = n; }); });
  EXPECT_EQ(v.read(static_cast<int>(1000 * 1664525U + 1013904223U)), 1000);
  EXPECT_EQ(at(1000, [&](Int n) { return v[n * 1664525 + 1013904223]; }), 1000);
  run([&] { parallel_for(100, [&](Int n) { v[(n * 73856093 + (n + 1) * 19349663) * 31] = n; }); });
  EXPECT_EQ(v.read(static_cast<int>((99 * 73856093U + 100 * 19349663U) * 31)), 99);
  EXPECT_EQ(at(INT_MAX, [&](Int i) { return u[cast<int>(cast<unsigned>(i) + 1)]; }), 5);
}

TEST_P(IntRange, StencilsSeeTheBackgroundInAnyTree) {
  Layout<1> other;
  const auto w = other.root().hash().bitmasked(4).place<float>("w");
  const Tree<1> other_tree = other.finalize(context);
  w.write(INT_MIN, 0);
  w.write(INT_MAX, 0);
  for (const Field<float, 1>& out : {v, w}) {
    run([&] { for_each(out, [&](Int i) { out[i] = u[i - 1] + u[i] + u[i + 1] + u[i + 100]; }); });
    EXPECT_EQ(out.read(INT_MIN), 2);
    EXPECT_EQ(out.read(INT_MAX), 4);
  }
}

TEST_P(IntRange, AWritePastEitherEndIsAFault) {
  const Array<int> ends = array_of<int>({INT_MAX, INT_MIN});
  const auto is_fault = [&](const auto& write) {
    return throws<KernelError>([&] { run([&] { for_each(ends, [&](Int n) { write(ends[n]); }); }); }, "field '",
                               "wrapped around", "unsigned");
  };
  EXPECT_TRUE(is_fault([&](Int i) { v[i + 1] = 1; }));
  EXPECT_TRUE(is_fault([&](Int i) { v[i - 1] += 1; }));
  EXPECT_TRUE(is_fault([&](Int i) { deactivate(cells, i + 1); }));
  EXPECT_TRUE(is_fault([&](Int i) {
    for (const int step : {-1, 1, 2}) v[i + step] += 1;
  }));
  EXPECT_EQ(v.read(INT_MIN), 0);
  EXPECT_EQ(v.read(INT_MAX), 0);
}

TEST_P(IntRange, AScatterMayReachTheLastCell) {
  const Array<int> bases = array_of<int>({INT_MAX - 1, INT_MIN + 1});
  run([&] {
    for_each(bases, [&](Int n) {
      const Int base = bases[n];
      for (const int step : {-1, 0, 1}) v[base + step] += 2 + step;
    });
  });
  EXPECT_EQ(v.read(INT_MIN), 1);
  EXPECT_EQ(v.read(INT_MAX), 3);
}

TEST_P(IntRange, GradientsStayAtTheirOwnEnd) {
  const Array<int> bases = array_of<int>({INT_MAX});
  const Scalar<float> loss(context, {.differentiable = true});
  Tape tape(context);
  tape.record([&] {
    run([&] {
      for_each(bases, [&](Int n) {
        const Int base = bases[n];
        loss += u[base - 1] + 2 * u[base] + 4 * u[base + 1];
      });
      for_each(u, [&](Int i) { loss += 8 * u[i + 1] + 16 * u[i - 1]; });
    });
  });
  tape.backward(loss);
  EXPECT_EQ(u.grad().read(INT_MAX), 2);
  EXPECT_EQ(u.grad().read(INT_MIN), 0);
}

TEST_P(IntRange, SamplingDoesNotBlendTheTwoEnds) {
  const Array<double> x = array_of<double>({INT_MAX - 0.5});
  const auto sample = [&] { return value_of<float>([&] { return sample_linear(u, Vector<double, 1>(x[0])); }); };
  EXPECT_EQ(sample(), 3);
  for (const double beyond : {INT_MAX + 0.5, INT_MIN - 0.5}) {
    x.write(0, beyond);
    EXPECT_TRUE(throws<KernelError>(sample));
  }
}

TEST_P(IntRange, TopologyOperationsStopAtTheEnds) {
  tree.deactivate(cells, INT_MIN);
  tree.dilate(cells, 2);
  EXPECT_THAT(tree.active_cells(cells), ElementsAre(INT_MAX - 2, INT_MAX - 1, INT_MAX));
  tree.activate(cells, INT_MIN);
  tree.activate(cells, INT_MIN + 1);
  tree.erode(cells);
  EXPECT_THAT(tree.active_cells(cells), ElementsAre(INT_MAX - 1));
}

}  // namespace
}  // namespace lacuna::testing
