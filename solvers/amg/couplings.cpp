#include "solvers/amg/coarsening.hpp"

namespace lacuna::detail::amg {
namespace {

/// For each unknown, the norm of its row of the modes.
Blocks<double> weigh_unknowns(ContextState& context, const Problem& problem) {
  const int size = problem.modes.height();
  Blocks<double> weights(context, problem.a.nodes(), size, 1, Contents::zeros);
  for_each_row(context, *problem.a.pattern, [&](int node) {
    for (int i = 0; i < size; ++i) {
      double sum = 0;
      for (int k = i; k < problem.modes.area(); k += size) sum += problem.modes[node][k] * problem.modes[node][k];
      weights[node][i] = std::sqrt(sum);
    }
  });
  return weights;
}

}  // namespace

void drop_decided_unknowns(ContextState& context, Problem& problem) {
  // In a row that maps the modes to zero, the neighbours pull at least as much as the unknown weighs.
  constexpr double least_pull = 0.1;
  const Pattern& pattern = *problem.a.pattern;
  const Blocks<double> weights = weigh_unknowns(context, problem);
  const int size = weights.height();
  for_each_row(context, pattern, [&](int node) {
    for (int i = 0; i < size; ++i) {
      const double needed = least_pull * weights[node][i];
      double pull = 0;
      for (const std::int64_t slot : pattern.slots(node)) {
        const int other = pattern.indices()[slot];
        if (other == node) continue;
        for (int j = 0; j < size; ++j) pull += std::abs(problem.a.blocks[slot][i + j * size]) * weights[other][j];
        if (pull > needed) break;
      }
      if (pull > needed) continue;
      for (int k = i; k < problem.modes.area(); k += size) problem.modes[node][k] = 0;
    }
  });
}

Couplings measure_couplings(ContextState& context, const Problem& problem) {
  const BlockMatrix<double>& a = problem.a;
  const Pattern& pattern = *a.pattern;
  Couplings couplings{{context.memory(), pattern.size(), purpose},
                      {context.memory(), a.nodes(), purpose},
                      {context.memory(), a.nodes(), purpose}};
  for_each_row(context, pattern,
               [&](int node) { couplings.weight[node] = norm_of_block(problem.modes.area(), problem.modes[node]); });

  const auto strength = [&](int node, int other, const double* block) {
    if (other == node || couplings.weight[node] == 0 || couplings.weight[other] == 0) return 0.0;
    // Between single numbers, an entry of the wrong sign pushes the two apart, so smooth errors need not agree there.
    if (problem.modes.area() == 1 && *block * *problem.modes[node] * *problem.modes[other] > 0) return 0.0;
    return norm_of_block(a.blocks.area(), block);
  };
  for_each_row(context, pattern, [&](int node) {
    float strongest = 0;
    for (const std::int64_t slot : pattern.slots(node)) {
      couplings.strength[slot] = static_cast<float>(strength(node, pattern.indices()[slot], a.blocks[slot]));
      strongest = std::max(strongest, couplings.strength[slot]);
    }
    couplings.strongest[node] = strongest;
  });
  return couplings;
}

}  // namespace lacuna::detail::amg
