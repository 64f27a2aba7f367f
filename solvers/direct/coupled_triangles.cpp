#include "solvers/direct/coupled_triangles.hpp"

#include <climits>

namespace lacuna::detail {

Triangles couple_blocks(Triangles blocks, const ScaledMatrix& matrix, const Symbolic& symbolic) {
  if (symbolic.block_count() <= 1) return blocks;
  const int size = symbolic.size();
  if (size > INT_MAX / 2) fail("a factor of {} unknowns is too large to copy; use Ordering::colamd", size);
  const Triangles::Triangle& lower = blocks.sides.front();
  const Triangles::Triangle& upper = blocks.sides.back();

  // An upper triangle is solved from its end. So each block has its x in order, and then its y in reverse.
  std::vector<int> x(size);
  std::vector<int> y(size);
  std::vector<int> rows(2 * size, -1);
  std::vector<int> columns(2 * size, -1);
  for (int index = 0; index < symbolic.block_count(); ++index) {
    const Range block = symbolic.block(index);
    for (int step = block.begin; step < block.end; ++step) {
      columns[x[step] = block.begin + step] = upper.lines[step];
      rows[y[step] = 2 * block.end - 1 - (step - block.begin)] = lower.lines[step];
    }
  }

  const std::vector<int> step_of_column = invert(upper.lines);
  const auto list = [&](const EntryVisitor& emit) {
    for (int step = 0; step < size; ++step) {
      lower.matrix.for_each_in_row(step, [&](int later, double value) {
        if (later != step) emit(y[later], y[step], value);
      });
      upper.matrix.for_each_in_row(step, [&](int later, double value) {
        if (later != step) emit(x[step], x[later], value);
      });
      emit(x[step], y[step], -1 / blocks.pivots[step].divisor);
      matrix.for_each_in_row(lower.lines[step], [&](int column, double value) {
        if (const int other = x[step_of_column[column]]; other > y[step]) emit(y[step], other, value);
      });
    }
  };
  Triangles coupled{.pivots = std::vector<PivotRow>(2 * size)};
  coupled.sides.push_back(make_triangle(matrix.a.context, std::move(rows), [](const EntryVisitor& /*emit*/) {}));
  coupled.sides.push_back(make_triangle(matrix.a.context, std::move(columns), list));
  return coupled;
}

}  // namespace lacuna::detail
