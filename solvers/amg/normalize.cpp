#include <atomic>

#include "core/platform/processor.hpp"
#include "solvers/amg/coarsening.hpp"

namespace lacuna::detail::amg {
namespace {

/// Finds the upper triangular U with U^T U = block. A direction with no stiffness, as an aggregate too small for all
/// its modes has, is given some. Returns false for a pivot that is clearly negative.
bool factorize_block(int size, const double* block, double noise, double unit, double* upper) {
  constexpr double clearly_negative = -1e-4;
  double stiffest = 0;
  for (int k = 0; k < size; ++k) stiffest = std::max(stiffest, block[k + k * size]);
  std::fill_n(upper, size * size, 0.0);
  for (int k = 0; k < size; ++k) {
    const auto reduced = [&](int j) {
      return block[k + j * size] - std::inner_product(upper + k * size, upper + k * size + k, upper + j * size, 0.0);
    };
    const double diagonal = std::abs(block[k + k * size]);
    const double pivot = reduced(k) + noise * diagonal;
    if (!(pivot >= clearly_negative * std::max(diagonal, unit))) return false;
    const bool is_lost = pivot <= 4 * noise * diagonal;
    const double substitute = stiffest > 0 ? std::max(stiffest, unit) : 1;
    const double root = std::sqrt(is_lost ? substitute : pivot);
    for (int j = k + 1; j < size; ++j) upper[k + j * size] = reduced(j) / root;
    upper[k + k * size] = root;
  }
  return true;
}

void invert_upper(int size, const double* upper, double* inverse) {
  std::fill_n(inverse, size * size, 0.0);
  for (int j = 0; j < size; ++j) {
    for (int i = j; i >= 0; --i) {
      double sum = i == j ? 1 : 0;
      for (int k = i + 1; k <= j; ++k) sum -= upper[i + k * size] * inverse[k + j * size];
      inverse[i + j * size] = sum / upper[i + i * size];
    }
  }
}

void scale_row(auto size, BlockMatrix<double>& a, const Blocks<double>& scales, int row) {
  Block left;
  Block half;
  transpose_block(size, size, scales[row], left.data());
  for (const std::int64_t slot : a.pattern->slots(row)) {
    const int column = a.pattern->indices()[slot];
    double* block = a.blocks[slot];
    if (column == row) {
      for (int k = 0; k < size * size; ++k) block[k] = k % (size + 1) == 0 ? 1 : 0;
    } else {
      set_product(size, size, size, left.data(), block, half.data());
      set_product(size, size, size, half.data(), scales[column], block);
    }
  }
}

}  // namespace

std::optional<Blocks<double>> normalize_diagonal(ContextState& context, Problem& problem, double noise, double unit) {
  BlockMatrix<double>& a = problem.a;
  const int size = a.blocks.height();
  Blocks<double> scales(context, a.nodes(), size, size);
  std::atomic<bool> is_semidefinite = true;
  for_each_row(context, *a.pattern, [&](int node) {
    Block upper;
    Block modes;
    if (!factorize_block(size, a.blocks[a.pattern->find(node, node)], noise, unit, upper.data())) {
      is_semidefinite = false;
      return;
    }
    invert_upper(size, upper.data(), scales[node]);
    std::copy_n(problem.modes[node], problem.modes.area(), modes.data());
    set_product(size, size, problem.modes.width(), upper.data(), modes.data(), problem.modes[node]);
  });
  if (!is_semidefinite) return std::nullopt;
  with_block_sizes(size, size, [&](auto known_size, auto /*the same*/) {
    for_each_row(context, *a.pattern, [&](int row) { run_widely([&] { scale_row(known_size, a, scales, row); }); });
  });
  return scales;
}

void scale_columns(ContextState& context, BlockMatrix<double>& p, const Blocks<double>& scales) {
  with_block_sizes(p.blocks.height(), p.blocks.width(), [&](auto unknowns, auto modes) {
    for_each_row(context, *p.pattern, [&](int row) {
      Block block;
      for (const std::int64_t slot : p.pattern->slots(row)) {
        std::copy_n(p.blocks[slot], unknowns * modes, block.data());
        set_product(unknowns, modes, modes, block.data(), scales[p.pattern->indices()[slot]], p.blocks[slot]);
      }
    });
  });
}

}  // namespace lacuna::detail::amg
