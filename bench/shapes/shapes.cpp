#include "bench/shapes/shapes.hpp"

#include <random>

namespace lacuna::bench {
namespace {

class Builder {
 public:
  explicit Builder(int size) : problem{size} {}

  /// In [0, 1). The standard fixes the generator's numbers, but not those of its distributions.
  double draw() { return static_cast<double>(random_()) * 0x1p-32; }
  int below(int end) { return static_cast<int>(draw() * end); }

  void add(int row, int column, double value) { problem.triplets.emplace_back(row, column, value); }
  void add_pair(int row, int column, double value) {
    add(row, column, value);
    add(column, row, value);
  }
  void add_diagonal(int begin, int end, double value) {
    for (int row = begin; row < end; ++row) add(row, row, value);
  }
  /// A resistor of random conductance.
  void connect(int a, int b) {
    const double conductance = 0.5 + draw();
    add_pair(a, b, -conductance);
    add(a, a, conductance);
    add(b, b, conductance);
  }

  Problem problem;

 private:
  std::mt19937 random_;
};

/// Dense, positive definite blocks with nothing between them.
Problem bodies(int count, int size) {
  Builder builder(count * size);
  builder.add_diagonal(0, count * size, 1);
  for (int row = 0; row < count * size; ++row) {
    for (int column = row / size * size; column < row; ++column) builder.connect(row, column);
  }
  return builder.problem;
}

/// Unsymmetric values within `reach` of the diagonal.
Problem band(int size, int reach) {
  Builder builder(size);
  builder.add_diagonal(0, size, 1 + reach);
  for (int row = 0; row < size; ++row) {
    for (int column = std::max(row - reach, 0); column < std::min(row + reach + 1, size); ++column) {
      builder.add(row, column, builder.draw() - 0.5);
    }
  }
  return builder.problem;
}

/// Each new node links to `links` ends of earlier links, so that a few hubs grow. With one link, it is a tree.
Problem network(int size, int links) {
  Builder builder(size);
  builder.add_diagonal(0, size, 0.01);
  std::vector<int> ends{0};
  for (int node = 1; node < size; ++node) {
    const auto earlier = static_cast<int>(ends.size());
    for (int link = 0; link < links; ++link) {
      const int other = ends[builder.below(earlier)];
      builder.connect(node, other);
      ends.insert(ends.end(), {node, other});
    }
  }
  return builder.problem;
}

/// A quadratic program with a small diagonal Hessian, and a few constraints that each involve a third of it.
Problem portfolio(int variables, int constraints) {
  Builder builder(variables + constraints);
  for (int variable = 0; variable < variables; ++variable) {
    builder.add(variable, variable, 1e-3 * (0.1 + builder.draw()));
    for (int row = variables; row < variables + constraints; ++row) {
      if (builder.below(3) == 0) builder.add_pair(row, variable, builder.draw() - 0.5);
    }
  }
  return builder.problem;
}

/// The optimality conditions of a linear controller. Each stage has controls, states and the states' multipliers.
Problem control(int stages, int controls, int states) {
  const int width = controls + 2 * states;
  Builder builder(stages * width);
  for (int first = 0; first < stages * width; first += width) {
    builder.add_diagonal(first, first + controls + states, 1);
    for (int state = 0; state < states; ++state) {
      const int multiplier = first + controls + states + state;
      builder.add_pair(multiplier, first + controls + state, -1);
      for (int k = 0; k < controls; ++k) builder.add_pair(multiplier, first + k, builder.draw() - 0.5);
      for (int k = 0; k < states && first > 0; ++k) {
        builder.add_pair(multiplier, first - width + controls + k,
                         (k == state ? 0.9 : 0) + 0.1 * builder.draw() - 0.05);
      }
    }
  }
  return builder.problem;
}

/// All the implicit steps of an advection at once, which is block bidiagonal.
Problem space_time(int steps, int side) {
  const Problem step = laplacian(side, side, 1, 1);
  Builder builder(steps * step.size);
  builder.add_diagonal(0, steps * step.size, 1);
  for (int first = 0; first < steps * step.size; first += step.size) {
    for (const auto& entry : step.triplets) builder.add(first + entry.row(), first + entry.col(), entry.value());
    for (int row = first; row < first + step.size && first > 0; ++row) builder.add(row, row - step.size, -1);
  }
  return builder.problem;
}

}  // namespace

std::vector<DirectWorkload> shape_workloads() {
  using enum Factorization;
  return {{"arm", llt, [] { return bodies(1, 10); }},
          {"dense", lu, [] { return band(100, 100); }},
          {"patch", llt, [] { return laplacian(30, 30, 1); }},
          {"control", ldlt, [] { return control(100, 4, 12); }},
          {"hubs", llt, [] { return network(5000, 2); }},
          {"band", lu, [] { return band(20'000, 10); }},
          {"space_time", lu, [] { return space_time(10, 60); }},
          {"bodies", llt, [] { return bodies(10'000, 6); }},
          {"portfolio", ldlt, [] { return portfolio(93'000, 18); }},
          {"tree", llt, [] { return network(200'000, 1); }},
          {"tridiagonal", lu, [] { return band(1'000'000, 1); }}};
}

}  // namespace lacuna::bench
