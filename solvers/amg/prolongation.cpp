// On aggregate J the modes are B = Q R, and the tentative prolongator is Q = B R^-1. So block (i, J) of the smoothed
// one is (B_i - damping sum A_ij B_j) R^-1, with the first term only in i's own aggregate and the sum over the nodes of
// J. A term of an aggregate that pulls weakly is moved to i's own, which keeps P sparse and P R as it was.
#include "core/platform/processor.hpp"
#include "solvers/amg/coarsening.hpp"
#include "sparse/algebra/algebra.hpp"

namespace lacuna::detail::amg {
namespace {

/// Row J lists the nodes of aggregate J.
std::shared_ptr<Pattern> list_members(ContextState& context, const Aggregates& aggregates) {
  const auto list = [&](int node, const auto& emit) {
    if (aggregates.of_node[node] != Aggregates::none) emit(aggregates.of_node[node]);
  };
  return transpose(context, *make_pattern(context, to_int(aggregates.of_node.size()), aggregates.count, list));
}

/// Gram-Schmidt, run twice, on the `count` columns of `vectors`. A column that depends on the earlier ones leaves a row
/// of zeros in R, and a column of zeros in the inverse. Both start as zeros.
void factorize_modes(std::span<double> vectors, int count, double* r, double* inverse) {
  constexpr double least_independence = 1e-10;
  const int length = static_cast<int>(vectors.size()) / count;
  for (int j = 0; j < count; ++j) {
    double* column = &vectors[j * length];
    double* recipe = inverse + j * count;
    recipe[j] = 1;
    const double original = norm_of_block(length, column);
    for (int step = 0; step < 2 * j; ++step) {
      const int k = step % j;
      const double* earlier = &vectors[k * length];
      const double part = std::inner_product(column, column + length, earlier, 0.0);
      for (int i = 0; i < length; ++i) column[i] -= part * earlier[i];
      for (int i = 0; i <= k; ++i) recipe[i] -= part * inverse[i + k * count];
      r[k + j * count] += part;
    }
    const double left = norm_of_block(length, column);
    const bool is_independent = left > least_independence * original;
    const double factor = is_independent ? 1 / left : 0;
    r[j + j * count] = is_independent ? left : 0;
    for (int i = 0; i < length; ++i) column[i] *= factor;
    for (int i = 0; i <= j; ++i) recipe[i] *= factor;
  }
}

struct ModeFactors {
  Blocks<double> r;
  Blocks<double> inverse;
};

ModeFactors factorize_modes(ContextState& context, const Blocks<double>& modes, const Aggregates& aggregates) {
  constexpr int grain = 64;
  const int size = modes.height();
  const int count = modes.width();
  const std::shared_ptr<Pattern> members = list_members(context, aggregates);
  ModeFactors factors{{context, aggregates.count, count, count, Contents::zeros},
                      {context, aggregates.count, count, count, Contents::zeros}};
  context.parallel_for(aggregates.count, grain, [&](std::int64_t begin, std::int64_t end) {
    std::vector<double> vectors;
    for (auto index = static_cast<int>(begin); index < end; ++index) {
      vectors.clear();
      for (int j = 0; j < count; ++j) {
        for (const int node : members->row(index))
          std::copy_n(modes[node] + j * size, size, std::back_inserter(vectors));
      }
      factorize_modes(vectors, count, factors.r[index], factors.inverse[index]);
    }
  });
  return factors;
}

/// Row i lists the aggregates that node i takes values from.
std::shared_ptr<Pattern> choose_sources(ContextState& context, const Pattern& a, const Couplings& couplings,
                                        const Aggregates& aggregates, double threshold) {
  // A node that is coupled alike to very many others would otherwise make the coarse matrix dense.
  constexpr int most_sources = 128;
  return make_pattern(context, a.rows(), aggregates.count, [&](int node, const auto& emit) {
    if (aggregates.of_node[node] == Aggregates::none) return;
    const auto pull = [&](std::int64_t slot) { return couplings.strength[slot] * couplings.weight[a.indices()[slot]]; };
    double hardest = 0;
    double total = 0;
    for (const std::int64_t slot : a.slots(node)) {
      hardest = std::max(hardest, pull(slot));
      total += pull(slot);
    }
    const double least = std::max(threshold * hardest, total / (most_sources - 2));
    std::array<int, most_sources> sources;
    sources[0] = aggregates.of_node[node];
    int* end = &sources[1];
    for (const std::int64_t slot : a.slots(node)) {
      const int source = aggregates.of_node[a.indices()[slot]];
      if (pull(slot) > least && source != Aggregates::none && std::find(sources.data(), end, source) == end)
        *end++ = source;
    }
    std::sort(sources.data(), end);
    std::for_each(sources.data(), end, emit);
  });
}

void smooth_row(auto size, auto count, const Problem& problem, const Aggregates& aggregates,
                const Blocks<double>& inverses, double damping, int node, BlockMatrix<double>& p) {
  if (aggregates.of_node[node] == Aggregates::none) return;
  const Pattern& a = *problem.a.pattern;
  const std::int64_t own = p.pattern->find(node, aggregates.of_node[node]);
  for (const std::int64_t slot : a.slots(node)) {
    const int other = a.indices()[slot];
    if (aggregates.of_node[other] == Aggregates::none) continue;
    const std::int64_t place = p.pattern->find(node, aggregates.of_node[other]);
    add_product(size, size, count, problem.a.blocks[slot], problem.modes[other], p.blocks[place < 0 ? own : place]);
  }
  for (const std::int64_t slot : p.pattern->slots(node)) {
    Block sum;
    for (int k = 0; k < size * count; ++k)
      sum[k] = (slot == own ? problem.modes[node][k] : 0) - damping * p.blocks[slot][k];
    set_product(size, count, count, sum.data(), inverses[p.pattern->indices()[slot]], p.blocks[slot]);
  }
}

}  // namespace

Prolongation smooth_prolongation(ContextState& context, const Problem& problem, const Couplings& couplings,
                                 const Aggregates& aggregates, double damping, double threshold) {
  ModeFactors factors = factorize_modes(context, problem.modes, aggregates);
  const std::shared_ptr<Pattern> pattern =
      choose_sources(context, *problem.a.pattern, couplings, aggregates, threshold);
  BlockMatrix<double> p{pattern,
                        {context, pattern->size(), problem.modes.height(), problem.modes.width(), Contents::zeros}};
  with_block_sizes(p.blocks.height(), p.blocks.width(), [&](auto size, auto count) {
    for_each_row(context, *pattern, [&](int node) {
      run_widely([&] { smooth_row(size, count, problem, aggregates, factors.inverse, damping, node, p); });
    });
  });
  return {std::move(p), std::move(factors.r)};
}

}  // namespace lacuna::detail::amg
