// Gradients of programs in which a value that all ranks have feeds each rank's own work.
#include <random>

#include "tests/distributed/ranks.hpp"
#include "tests/support/errors.hpp"

namespace lacuna::testing {
namespace {

using Number = Scalar<double>;

/// Each operation gives a new number that all ranks have.
struct Particles : Disc {
  explicit Particles(const Machine& on, std::vector<double> masses = {0.3, 0.9, 0.4, 0.7, 0.2, 0.8, 0.5})
      : Disc(on, {.differentiable = true}),
        machine(on),
        count(masses.size()),
        mass(on.context, on.share_of(masses), {.name = "mass", .differentiable = true}) {}

  [[nodiscard]] Number number() const { return Number(machine.context, {.differentiable = true}); }
  [[nodiscard]] Number summed(const Number& own) const { return machine.cluster ? machine.cluster->sum(own) : own; }
  [[nodiscard]] Number shared(const Number& all) const { return machine.cluster ? machine.cluster->share(all) : all; }

  [[nodiscard]] Number over_particles(const Number& factor) const {
    const Number own = number();
    kernel(machine.context, "over_particles",
           [&] { for_each(mass, [&](Int n) { own.value() += sin(mass[n] * factor.value() + 0.5) / 4.0; }); })();
    return summed(own);
  }

  [[nodiscard]] Number over_cells(const Number& factor) const {
    const Number total = number();
    kernel(machine.context, "over_cells",
           [&] { for_each(u, [&](Index<2> p) { total.value() += sin(u[p] + factor.value()) / 400.0; }); })();
    return total;
  }

  [[nodiscard]] Number largest_cell(const Number& factor) const {
    const Number result = number();
    kernel(machine.context, "largest_cell", [&] {
      Double top = 0.0;
      for_each(u, [&](Index<2> p) { top = max(top, u[p] + factor.value() * factor.value()); });
      result.value() = top / 2.0;
    })();
    return result;
  }

  [[nodiscard]] Number combined(const Number& a, const Number& b) const {
    const Number result = number();
    kernel(machine.context, "combine", [&] { result.value() = a.value() * cos(b.value()) + b.value(); })();
    return result;
  }

  void scatter(const Number& factor) const {
    kernel(machine.context, "scatter",
           [&] { for_each(mass, [&](Int n) { u(cast<int>(20.0 * mass[n]) - 9, 1) += mass[n] * factor.value(); }); })();
  }

  [[nodiscard]] Results gradients() const {
    Results results = machine.all_of(mass.grad().to_vector(), count);
    add_cells(results, tree, u.grad());
    return results;
  }

  Machine machine;
  std::size_t count;
  Array<double> mass;
};

Number random_program(const Particles& particles, const Number& parameter, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Number> numbers{particles.over_particles(particles.shared(parameter))};
  const auto any = [&] { return numbers[random() % numbers.size()]; };
  for (int step = 0; step < 7; ++step) {
    const Number operand = any();
    switch (random() % 6) {
      case 0: numbers.push_back(particles.over_particles(operand)); break;
      case 1: numbers.push_back(particles.over_cells(operand)); break;
      case 2: numbers.push_back(particles.largest_cell(operand)); break;
      case 3: numbers.push_back(particles.combined(operand, any())); break;
      case 4: numbers.push_back(particles.shared(operand)); break;
      default: particles.scatter(operand);
    }
  }
  Number loss = particles.over_cells(numbers.back());
  for (const Number& each : numbers) {
    if (random() % 2 == 0) loss = particles.combined(loss, each);
  }
  return particles.combined(loss, parameter);
}

TEST(CommonValues, RandomProgramsHaveTheDerivativesOfOneProcess) {
  expect_as_in_one_process(
      [](const Machine& machine) {
        Results results;
        for (unsigned seed = 0; seed < 25; ++seed) {
          const Particles particles(machine);
          const Number parameter = particles.number();
          parameter.write(0.7);
          Number loss = parameter;
          Tape tape(machine.context);
          tape.record([&] { loss = random_program(particles, parameter, seed); });
          tape.backward(loss);
          add_results(results, particles.gradients());
          parameter.tangent().write(1);
          tape.forward();
          add_results(results, {parameter.grad().read(), loss.tangent().read()});
        }
        return results;
      },
      {3});
}

TEST(CommonValues, TheyPassThroughACheckpointWhoseRanksHaveUnequalRoom) {
  expect_as_in_one_process(
      [](const Machine& machine) {
        const Particles particles(machine);
        const Array<double> ballast(machine.context, machine.rank() == 1 ? 20'000 : 10);
        const Number state = particles.number();
        const auto age =
            kernel(machine.context, "age", [&] { for_each(ballast, [&](Int n) { ballast[n] = sin(ballast[n]); }); });
        Number loss = state;
        Tape tape(machine.context);
        tape.record([&] {
          const auto step = [&](int) {
            age();
            const Number total = particles.over_particles(state);
            state.assign(particles.combined(total, particles.over_particles(total)));
          };
          checkpoint(12, step, {.memory_limit = 400'000});
          loss = particles.over_cells(state);
        });
        tape.backward(loss);
        return particles.gradients();
      },
      {3});
}

TEST(CommonValues, ARankMaySkipItsOwnLoop) {
  expect_as_in_one_process(
      [](const Machine& machine) {
        const Particles particles(machine, {0.3, 0.9});
        const Array<double>& mass = particles.mass;
        const Number own = particles.number();
        Number loss = own;
        Tape tape(machine.context);
        tape.record([&] {
          const Number total = particles.over_cells(Number(machine.context));
          if (mass.size() > 0)
            kernel(machine.context, "weigh",
                   [&] { for_each(mass, [&](Int n) { own.value() += mass[n] / total.value(); }); })();
          loss = particles.summed(own);
        });
        tape.backward(loss);
        return particles.gradients();
      },
      {3});
}

TEST(CommonValues, ALossOfEachRanksOwnMayUseOneButNotAddOne) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Array<double> mass(context, std::vector{1.0 + cluster.rank()}, {.differentiable = true});
    const Number own(context, {.differentiable = true});
    const Number loss(context, {.differentiable = true});
    Tape tape(context);
    const auto differentiate = [&](bool multiplies) {
      tape.record([&] {
        own.write(0);
        kernel(context, "weigh", [&] { for_each(mass, [&](Int n) { own.value() += mass[n]; }); })();
        const Number total = cluster.sum(own);
        kernel(context, "measure",
               [&] { loss.value() = multiplies ? own.value() * total.value() : own.value() + total.value(); })();
      });
      tape.backward(loss);
    };
    differentiate(true);
    EXPECT_EQ(mass.grad().to_vector()[0], 2 * (1 + 2));
    EXPECT_TRUE(throws<UsageError>([&] { differentiate(false); }, "once for each", "Cluster::sum"));
  });
}

TEST(CommonValues, AnUnsharedArrayOfParametersIsRefusedButEqualParticlesAreNot) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Array<double> table(context, std::vector{2.0, 3.0}, {.name = "table", .differentiable = true});
    const Array<int> kinds(context, std::vector{1, cluster.rank()});
    const auto differentiate = [&](const std::function<Int(Int)>& index_of) {
      const Number own(context, {.differentiable = true});
      Number loss = own;
      Tape tape(context);
      tape.record([&] {
        kernel(context, "look_up", [&] { for_each(kinds, [&](Int n) { own.value() += table[index_of(n)]; }); })();
        loss = cluster.sum(own);
      });
      tape.backward(loss);
    };
    EXPECT_TRUE(throws<UsageError>([&] { differentiate([](Int) -> Int { return 0; }); }, "'table'", "Cluster::share"));
    EXPECT_TRUE(throws<UsageError>([&] { differentiate([&](Int n) -> Int { return kinds[n]; }); }, "'table'"));
    differentiate([](Int n) { return n; });
    EXPECT_THAT(table.grad().to_vector(), ::testing::ElementsAre(1, 1));
  });
}

TEST(CommonValues, WhatACustomRuleGivesToOneIsSummedIfSharedAndElseRefused) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Particles particles({context, &cluster});
    const Number own = particles.number();
    const Number parameter = particles.number();
    const int count = 1 + cluster.rank();
    const auto differentiate = [&](const std::function<Number()>& make_common) {
      const Number loss = particles.number();
      Tape tape(context);
      tape.record([&] {
        const Number amount = make_common();
        const auto pour = kernel(
            context, "pour", [=, u = particles.u] { parallel_for(count, [&](Int n) { u(n, 0) += amount.value(); }); });
        custom_gradient("pour", pour, {.backward = [=] { pour.adjoint(); }});
        kernel(context, "add_up",
               [&] { for_each(particles.u, [&](Index<2> p) { loss.value() += particles.u[p]; }); })();
      });
      tape.backward(loss);
    };
    differentiate([&] { return cluster.share(parameter); });
    EXPECT_EQ(parameter.grad().read(), 1 + 2);
    EXPECT_TRUE(throws<UsageError>([&] { differentiate([&] { return cluster.sum(own); }); }, "Cluster::share"));
  });
}

TEST(CommonValues, AWallThatAllRanksStoreIsRefusedWithARemedy) {
  on_ranks(2, [](Context& context, BasicCluster& cluster) {
    const Particles particles({context, &cluster});
    const Number height = particles.number();
    const auto differentiate = [&](int first, int end) {
      const Number loss = particles.number();
      Tape tape(context);
      tape.record([&] {
        const Number shared = cluster.share(height);
        kernel(context, "wall", [&] {
          parallel_for(first, end, [&](Int j) { particles.u(0, j) = shared.value(); });
          for_each(particles.u, [&](Index<2> p) { loss.value() += particles.u[p]; });
        })();
      });
      tape.backward(loss);
    };
    EXPECT_TRUE(throws<KernelError>([&] { differentiate(0, 10); }, "wall", "a part of its range"));
    differentiate(5 * cluster.rank(), 5 * cluster.rank() + 5);
    EXPECT_EQ(height.grad().read(), 10);
  });
}

TEST(CommonValues, AnEmptyRankTakesPartInAScatterThatReplaces) {
  expect_as_in_one_process(
      [](const Machine& machine) {
        const Particles particles(machine, {0.3, 0.9});
        const Array<double>& mass = particles.mass;
        const auto count = static_cast<int>(mass.size());
        Number loss = particles.number();
        Tape tape(machine.context);
        tape.record([&] {
          kernel(machine.context, "replace", [&] {
            parallel_for(count, [&](Int n) { particles.u(cast<int>(10.0 * mass[n]), 1) = mass[n]; });
            parallel_for(count, [&](Int n) { particles.u(cast<int>(10.0 * mass[n]), 2) *= mass[n]; });
          })();
          loss = particles.over_cells(Number(machine.context));
        });
        tape.backward(loss);
        return particles.gradients();
      },
      {3});
}

}  // namespace
}  // namespace lacuna::testing
