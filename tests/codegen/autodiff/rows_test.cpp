// A tape keeps the rows that a step overwrites, and counts all that it keeps.
#include <lacuna/numerics/array_math.hpp>
#include <lacuna/numerics/arrays.hpp>

#include "tests/codegen/autodiff/fixture.hpp"

namespace lacuna::testing {
namespace {

class Rows : public Gradients {
 protected:
  static constexpr int steps = 20;
  static constexpr int width = 32;
  static constexpr std::int64_t history_bytes = std::int64_t{steps + 1} * width * sizeof(double);

  Rows() { set_input(scattered(width)); }

  /// Of the sum of x after `steps` sines, by the chain rule on the host.
  [[nodiscard]] Numbers gradient_of_sines() const {
    Numbers slopes;
    for (double value : x.to_vector()) {
      double product = 1;
      for (int t = 0; t < steps; ++t) product *= std::cos(value), value = std::sin(value);
      slopes.push_back(product);
    }
    return slopes;
  }

  /// `at(t, i)` is the place of a number in some history.
  template <class At>
  Program sines(At at, const std::optional<CheckpointOptions>& options = {}) {
    return [=, this] {
      run([&] { for_each(x, [&](Int i) { at(0, i) = x[i]; }); });
      const auto step = [=, this](int number) {
        kernel(context, "step", [&](Int t) {
          parallel_for(width, [&](Int i) { at(t + 1, i) = sin(at(t, i)); }, {.independent = true});
        })(number);
      };
      for (int t = 0; !options && t < steps; ++t) step(t);
      if (options) checkpoint(steps, step, *options);
      run([&] { for_each(x, [&](Int i) { loss += at(steps, i); }); });
    };
  }

  /// Returns what the tape held.
  std::int64_t expect_gradient_twice(const Program& program, const Numbers& expected) {
    Tape tape(context);
    tape.record(program);
    const std::int64_t bytes = tape.bytes_held();
    for (int pass = 0; pass < 2; ++pass) {
      tape.backward(loss);
      EXPECT_THAT(x.grad().to_vector(), are_near(expected));
    }
    return bytes;
  }

  Array<double, 2> history{context, {steps + 1, width}, {.name = "history", .differentiable = true}};
};

TEST_F(Rows, AHistoryCostsItsOwnSizeInAnyLayout) {
  const Array<double, 2> columns(context, {width, steps + 1}, {.differentiable = true});
  const Array<double> flat(context, (steps + 1) * width, {.differentiable = true});
  const Array<Eigen::Vector2d, 2> pairs(context, {steps + 1, width / 2},
                                        {.storage = Storage::separate, .differentiable = true});
  const Numbers expected = gradient_of_sines();
  const auto by_rows = [&](Int t, Int i) { return history(t, i); };
  EXPECT_LE(expect_gradient_twice(sines(by_rows), expected), history_bytes);
  EXPECT_LE(expect_gradient_twice(sines([&](Int t, Int i) { return columns(i, t); }), expected), history_bytes);
  EXPECT_LE(expect_gradient_twice(sines([&](Int t, Int i) { return flat[t * width + i]; }), expected), history_bytes);

  const Program in_planes = [&] {
    run([&] { parallel_for(width / 2, [&](Int i) { pairs(0, i) = Vector<double, 2>(x[2 * i], x[2 * i + 1]); }); });
    const auto step = kernel(context, "step", [&](Int t) {
      parallel_for(width / 2, [&](Int i) {
        const Vector<double, 2> pair = pairs(t, i);
        pairs(t + 1, i) = Vector<double, 2>(sin(pair.x()), sin(pair.y()));
      });
    });
    for (int t = 0; t < steps; ++t) step(t);
    run([&] { parallel_for(width / 2, [&](Int i) { loss += Vector<double, 2>(pairs(steps, i)).sum(); }); });
  };
  EXPECT_LE(expect_gradient_twice(in_planes, expected), history_bytes);
}

TEST_F(Rows, RowsThatAreOverwrittenRereadAndWrittenByTheHost) {
  const Scalar<int> clock(context);
  const Program program = [&] {
    history.fill(0.5);
    run([&] { for_each(x, [&](Int i) { history(0, i) = x[i]; }); });
    for (int t = 0; t < 7; ++t) {
      clock.write(t);
      run([&] {
        const Int now = clock.value() % 3;
        const Int next = (clock.value() + 1) % 3;
        parallel_for(width,
                     [&](Int i) {
                       history(next, i) = sin(history(now, i)) * history(next, i);
                       history(now, i) = history(next, i) * history(now, i) + x[i];
                     },
                     {.independent = true});
      });
      history.write({t % 3, t}, 0.25);
    }
    run([&] { for_each(x, [&](Int i) { loss += sin(history(0, i) + history(1, i) * history(2, i)); }); });
  };
  expect_right_twice(program);
  Tape tape(context);
  tape.record(program);
  EXPECT_LE(tape.bytes_held(), history_bytes);
  history.fill(9);
  tape.backward(loss);
  const Numbers found = x.grad().to_vector();
  EXPECT_EQ(history.read({1, 1}), 9);
  EXPECT_THAT(found, are_near(gradient(program)));
}

TEST_F(Rows, ManyWritesAfterOneReadCostLittleMoreThanOneCopy) {
  Tape tape(context);
  tape.record([&] {
    run([&] { loss += history(0, 0) * x[0]; });
    for (int n = 0; n < 50; ++n) run([&] { parallel_for(width, [&](Int i) { history(3, i) = x[i]; }); });
  });
  EXPECT_LE(tape.bytes_held(), 2 * history_bytes);
}

TEST_F(Rows, CheckpointsCopyOnlyTheRowsThatChanged) {
  const auto by_rows = [&](Int t, Int i) { return history(t, i); };
  for (const int states : {2, 6, 30})
    EXPECT_LE(expect_gradient_twice(sines(by_rows, {{.states = states}}), gradient_of_sines()), 2 * history_bytes);
}

TEST_F(Rows, WhatCheckpointedStepsOnlyWriteIsNoPartOfTheirState) {
  const Array<double> u = differentiable(Numbers(width));
  const auto program = [&](int first_to_listen) {
    return [&, first_to_listen] {
      u.assign(x);
      history.fill(0);
      const auto step = [&, first_to_listen](int number) {
        kernel(context, "step",
               [&](Int t) { for_each(u, [&](Int i) { u[i] *= 0.5, history(t, i) += u[i]; }); })(number);
        if (number >= first_to_listen) run([&] { for_each(u, [&](Int i) { loss += history(5, i) * history(5, i); }); });
      };
      checkpoint(steps, step, {.states = 8});
      loss += sum(history);
    };
  };
  const double series = 1 - std::pow(0.5, steps);
  EXPECT_LE(expect_gradient_twice(program(steps), Numbers(width, series)), 8 * width * 8 + 64);

  Numbers expected = x.to_vector();
  for (double& each : expected) each = series + 3 * 2 * each / (64 * 64);
  expect_gradient_twice(program(steps - 3), expected);
}

TEST_F(Rows, ARunningMaximumIsStateAlthoughNoStepLoadsIt) {
  const Array<double> peaks = differentiable(Numbers(width));
  const auto step =
      kernel(context, "step", [&](Double by) { for_each(x, [&](Int i) { atomic_max(peaks[i], by * x[i]); }); });
  const Program program = [&] {
    peaks.fill(0);
    checkpoint(5, [&](int n) { step(std::array{1, 3, 2, 7, 4}[n]); }, {.states = 3});
    loss += sum(peaks);
  };
  expect_gradient_twice(program, Numbers(width, 7));
}

TEST_F(Rows, SoIsWhatARuleOfTheUsersMayRead) {
  const Array<double> total = differentiable(Numbers(width));
  // Each step adds x, so the rule can tell the step's number from the total.
  const Program add = launching([&] { for_each(x, [&](Int i) { total[i] += x[i]; }); });
  const Program rule =
      launching([&] { for_each(x, [&](Int i) { x.grad()[i] += total.grad()[i] * total[i] / x[i]; }); });
  const Program program = [&] {
    total.fill(0);
    checkpoint(4, [&](int) { custom_gradient("add", add, {rule}); }, {.states = 3});
    loss += sum(total);
  };
  expect_gradient_twice(program, Numbers(width, 1 + 2 + 3 + 4));
}

TEST_F(Rows, TheCountIsWhatClearingFrees) {
  const Array<double> big = differentiable(Numbers(4000, 0.5));
  const Array<double> table(context, Numbers(4000, 2));
  Tape tape(context);
  tape.record([&] {
    for (int n = 0; n < 3; ++n) loss += sum(sin(reverse(big).clone()));
    checkpoint(2, [&](int) { run([&] { for_each(table, [&](Int i) { loss += table[i] * big[i]; }); }); });
  });
  table.fill(1);
  for (const bool after_backward : {false, true}) {
    if (after_backward) tape.backward(loss);
    EXPECT_GE(tape.bytes_held(), 4 * 32000);
  }
  const std::int64_t said = tape.bytes_held();
  const std::int64_t before = context.statistics().bytes_held;
  tape.clear();
  EXPECT_NEAR(said, before - context.statistics().bytes_held, 1000);
}

}  // namespace
}  // namespace lacuna::testing
