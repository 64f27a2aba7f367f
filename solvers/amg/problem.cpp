// Checks what the caller gave multigrid, and brings it to the form of a level.
#include "solvers/amg/hierarchy.hpp"
#include "sparse/algebra/convert.hpp"

namespace lacuna::detail::amg {
namespace {

template <class T>
BlockMatrix<double> copy_with_diagonal(const Csr<T>& a) {
  ContextState& context = *a.context;
  const Pattern& given = *a.pattern;
  const auto list = [&](int row, const auto& emit) {
    merge_rows(given.row(row), std::span(&row, 1), [&](int column, int /*given*/, int /*diagonal*/) { emit(column); });
  };
  const bool has_diagonal =
      std::ranges::all_of(std::views::iota(0, given.rows()), [&](int row) { return given.find(row, row) >= 0; });
  const std::shared_ptr<const Pattern> pattern =
      has_diagonal ? owned_pattern(a) : make_pattern(context, given.rows(), given.rows(), list);
  BlockMatrix<double> result{pattern, {context, pattern->size(), a.block, a.block}};
  for_each_row(context, given, [&](int row) {
    double* next = result.blocks[pattern->offsets()[row]];
    merge_rows(given.row(row), std::span(&row, 1), [&](int /*column*/, int place, int /*diagonal*/) {
      next = place < 0 ? std::fill_n(next, a.area(), 0.0)
                       : std::copy_n(a.at(given.offsets()[row] + place), a.area(), next);
    });
  });
  return result;
}

/// Each vector is divided by its largest entry, so that its units do not matter.
Blocks<double> modes_of(ContextState& context, const NearNullSpace& space, int nodes, int size) {
  const bool is_given = space.count() > 0;
  Blocks<double> modes(context, nodes, size, is_given ? space.count() : size, Contents::zeros);
  const std::int64_t rows = std::int64_t{nodes} * size;
  for (int j = 0; j < modes.width(); ++j) {
    if (!is_given) {
      for (int node = 0; node < nodes; ++node) modes[node][j + j * size] = 1;
      continue;
    }
    const std::span<const double> vector = space.numbers().subspan(j * rows, rows);
    const double largest = std::abs(std::ranges::max(vector, {}, [](double value) { return std::abs(value); }));
    for (int node = 0; node < nodes && largest > 0; ++node) {
      for (int i = 0; i < size; ++i) modes[node][i + j * size] = vector[std::int64_t{node} * size + i] / largest;
    }
  }
  return modes;
}

}  // namespace

void check_options(const AlgebraicMultigrid& options) {
  constexpr int most_steps = 16;
  if (!(options.strength_threshold >= 0 && options.strength_threshold <= 1)) {
    fail("strength_threshold is {}; it must be from 0 to 1", options.strength_threshold);
  }
  if (options.smoothing_steps < 1 || options.smoothing_steps > most_steps) {
    fail("smoothing_steps is {}; it must be from 1 to {}", options.smoothing_steps, most_steps);
  }
  if (options.coarsest_size < 1) fail("coarsest_size is {}; it must be positive", options.coarsest_size);
  if (options.patience < 1) fail("patience is {}; it must be positive", options.patience);
}

template <class T>
Problem pose_problem(const Csr<T>& a, const NearNullSpace& near_null_space, bool is_symmetric) {
  const int count = near_null_space.count();
  if (count > 0 && std::ssize(near_null_space.numbers()) != std::int64_t{count} * a.rows()) {
    fail("a near null space with vectors of {} numbers does not match {}", near_null_space.numbers().size() / count,
         a.describe());
  }
  const int size = near_null_space.block_size() > 0 ? near_null_space.block_size() : a.block;
  return {is_symmetric ? copy_with_diagonal(with_block(a, size))
                       : copy_with_diagonal(with_block(symmetric_part(in_plain_doubles(a)), size)),
          modes_of(*a.context, near_null_space, a.rows() / size, size)};
}

template Problem pose_problem(const Csr<float>&, const NearNullSpace&, bool);
template Problem pose_problem(const Csr<double>&, const NearNullSpace&, bool);

}  // namespace lacuna::detail::amg
