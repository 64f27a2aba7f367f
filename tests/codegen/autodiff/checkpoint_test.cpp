#include <random>

#include <lacuna/numerics/random.hpp>

#include "tests/codegen/autodiff/fixture.hpp"
#include "tests/support/device_vector.hpp"

namespace lacuna::testing {
namespace {

class Checkpoint : public Gradients {
 protected:
  Checkpoint() : Gradients({.deterministic = true}) {
    const auto cells = layout.root().hash().bitmasked(4);
    mass = cells.place<double>("mass", {.differentiable = true});
    memory = cells.place<double>("memory", {.differentiable = true});
    tree = layout.finalize(context);
    set_input(scattered(6));
  }

  /// Particles that wander through a grid, which grows ahead of them and is worn away behind.
  void step(int number) {
    ++runs;
    mass.fill(0);
    kernel(context, "scatter", [&](Int n) {
      for_each(x, [&](Int i) {
        Random random(seed.value(), i, n);
        const Int cell = floor_to_int(4 * x[i]);
        for (int k = 0; k < 3; ++k) mass[cell + k] += (4 * x[i] - cell) * random.uniform<double>();
      });
      seed += 1;
    })(number);
    run([&] {
      for_each(mass, [&](Int i) { memory[i] = 0.5 * memory[i] + sin(mass[i]); });
      for_each(x, [&](Int i) { x[i] += 0.1 + 0.05 * memory[floor_to_int(4 * x[i]) + 1]; });
    });
    if (number % 5 == 4) tree.erode(mass.node());
  }

  Program simulation(int steps, std::optional<CheckpointOptions> options) {
    return [=, this] {
      tree.clear();
      seed.write(0);
      weigh(x);
      for (int number = 0; !options && number < steps; ++number) step(number);
      if (options) checkpoint(steps, [this](int number) { step(number); }, *options);
      weigh(x);
      weigh(memory);
    };
  }

  Layout<1> layout;
  Field<double, 1> mass;
  Field<double, 1> memory;
  Tree<1> tree;
  Scalar<std::uint64_t> seed{context};
  int runs = 0;
};

TEST_F(Checkpoint, GivesTheSameGradientAndLeavesTheSameState) {
  expect_right(simulation(17, {}));
  const Numbers expected = gradient(simulation(17, {}));
  const auto cells = tree.active_cells(mass.node());
  for (const int states : {1, 2, 4, 100}) {
    EXPECT_EQ(gradient(simulation(17, {{.states = states}})), expected) << states;
    EXPECT_EQ(tree.active_cells(mass.node()), cells);
    EXPECT_EQ(seed.read(), 17);
  }
}

TEST_F(Checkpoint, GivesSecondDerivatives) {
  const Numbers direction = scattered(6, 1);
  const Numbers expected = hessian_times(simulation(7, {}), direction);
  EXPECT_THAT(hessian_times(simulation(7, {{.states = 3}}), direction), are_near(expected));
}

TEST_F(Checkpoint, RunsBackwardTwice) {
  Tape tape(context);
  tape.record(simulation(9, {{.states = 3}}));
  tape.backward(loss);
  const Numbers first = x.grad().to_vector();
  tape.backward(loss);
  EXPECT_EQ(x.grad().to_vector(), first);
}

TEST_F(Checkpoint, StaysWithinItsMemory) {
  const Array<double> big = differentiable(Numbers(1000, 0.5));
  const auto steps = [&](std::int64_t limit) {
    return [&, limit] {
      checkpoint(60, [&](int) { run([&] { for_each(big, [&](Int i) { big[i] = sin(big[i]) * x[0]; }); }); },
                 {.states = 1000, .memory_limit = limit});
      weigh(big);
    };
  };
  Tape tape(context);
  tape.record(steps(40'000));
  EXPECT_EQ(tape.bytes_held(), 5 * 8000);
  EXPECT_TRUE(throws<MemoryError>([&] { tape.record(steps(100)); }, "one state needs"));
}

/// The fewest runs that reverse the steps, by trying every place for the next checkpoint. A step is run once more to be
/// recorded, which this leaves out.
int fewest_runs(int steps, int states) {
  std::vector table(states + 1, std::vector(steps + 1, 0));
  for (int n = 2; n <= steps; ++n) {
    table[1][n] = n * (n - 1) / 2;
    for (int s = 2; s <= states; ++s) {
      table[s][n] = table[s - 1][n];
      for (int m = 1; m < n; ++m) table[s][n] = std::min(table[s][n], m + table[s - 1][n - m] + table[s][m]);
    }
  }
  return table[states][steps];
}

TEST_F(Checkpoint, RunsStepsAsSeldomAsCanBe) {
  for (const auto& [steps, states] : {std::pair{1, 3}, {10, 3}, {23, 2}, {57, 5}, {100, 30}}) {
    const auto one = [&](int) { ++runs, run([&] { x[0] = sin(x[0]); }); };
    Tape tape(context);
    tape.record([&] { checkpoint(steps, one, {.states = states}), weigh(x); });
    runs = 0;
    tape.backward(loss);
    const int after_the_first_run = std::exchange(runs, 0);
    tape.backward(loss);  // with only the first state to start from
    EXPECT_EQ(runs, fewest_runs(steps, states) + steps) << steps << " steps with " << states;
    EXPECT_LE(after_the_first_run, std::max(runs - steps / 2, 1));
  }
}

TEST_F(Checkpoint, CarriesTheHostStateThatItIsGiven) {
  std::mt19937 engine;
  Array<double> a = differentiable(Numbers(6));
  Array<double> b = differentiable(Numbers(6));
  const auto noisy =
      kernel(context, "noisy", [&](Double noise) { for_each(a, [&](Int i) { b[i] = sin(a[5 - i] * noise); }); });
  const auto one = [&](int) {
    noisy(1 + 1e-10 * engine());
    std::swap(a, b);
    a.assign(a.clone());
  };
  const auto program = [&](const Program& steps) {
    return [&, steps] { engine.seed(1), a.assign(x), steps(), weigh(a); };
  };
  const Numbers expected = gradient(program([&] {
    for (int number = 0; number < 9; ++number) one(number);
  }));
  const std::mt19937 after = engine;
  EXPECT_EQ(gradient(program([&] { checkpoint(9, one, {.states = 3}, engine, a, b); })), expected);
  EXPECT_EQ(engine, after);
  EXPECT_TRUE(throws<UsageError>([&] { gradient(program([&] { checkpoint(9, one, {.states = 3}, a, b); })); },
                                 "did something else"));
  EXPECT_TRUE(throws<UsageError>([&] { gradient(program([&] { checkpoint(9, [&](int) { a = a.clone(); }); })); },
                                 "outlives it"));
}

TEST_F(Checkpoint, NestsAndKeepsWhatItOnlyReads) {
  const Array<double> y = differentiable(Numbers(6));
  const auto mix = [&](int) { run([&] { for_each(y, [&](Int i) { y[i] = sin(y[i]) * x[i] + mass[i]; }); }); };
  expect_right([&] {
    y.fill(1);
    run([&] { for_each(x, [&](Int i) { mass[i] = x[i] * x[i]; }); });
    checkpoint(3, [&](int) { checkpoint(4, mix, {.states = 2}); }, {.states = 2});
    x.fill(5);
    tree.clear();
    weigh(y);
  });
}

TEST_F(Checkpoint, KeepsWhatOnlyTheHostReads) {
  Layout<1> other;
  const Node<1> mask = other.root().bitmasked(8);
  Tree<1> mask_tree = other.finalize(context);
  const Scalar<double> factor(context);
  const auto one = [&](int) {
    tree.intersect(mass.node(), mask);
    kernel(context, "scale", [&](Double by) { for_each(mass, [&](Int i) { mass[i] *= by; }); })(factor.read());
  };
  const Program program = [&] {
    factor.write(2);
    for (const int i : {0, 1}) mask_tree.activate(mask, i);
    run([&] { for_each(x, [&](Int i) { mass[i] = x[i]; }); });
    checkpoint(3, one);
    factor.write(7);
    mask_tree.clear();
    run([&] { for_each(mass, [&](Int i) { loss += mass[i]; }); });
  };
  EXPECT_THAT(gradient(program), are_near({8, 8, 0, 0, 0, 0}));
}

TEST_F(Checkpoint, RefusesStateThatItCannotCopy) {
  const auto refuses = [&](const std::function<void(int)>& one, const char* phrase) {
    return throws<UsageError>([&] { gradient([&] { checkpoint(3, one), weigh(x); }); }, phrase);
  };
  int at = 0;
  EXPECT_TRUE(refuses([&](int) { x.write(at++ % 6, 0); }, "did something else"));
  EXPECT_TRUE(refuses([&](int) { tree.deactivate(mass.node(), at++); }, "did something else"));

  const DeviceVector<double> memory(context, {0.0});
  const auto borrowed = Array<double>::borrow(context, memory.data(), 1);
  EXPECT_TRUE(refuses([&](int n) { memory.write(0, n), run([&] { x[0] *= borrowed[0]; }); }, "borrows changed"));
}

}  // namespace
}  // namespace lacuna::testing
