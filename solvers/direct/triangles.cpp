#include "solvers/direct/triangles.hpp"

namespace lacuna::detail {
namespace {

void sort_row(std::span<int> columns, double* values) {
  if (std::ranges::is_sorted(columns)) return;
  std::vector<std::pair<int, double>> entries(columns.size());
  for (std::size_t k = 0; k < columns.size(); ++k) entries[k] = {columns[k], values[k]};
  std::ranges::sort(entries, {}, &std::pair<int, double>::first);
  for (std::size_t k = 0; k < columns.size(); ++k) std::tie(columns[k], values[k]) = entries[k];
}

}  // namespace

Triangles::Triangle make_triangle(const std::shared_ptr<ContextState>& context, std::vector<int> lines,
                                  const std::function<void(const EntryVisitor&)>& list) {
  const auto size = static_cast<int>(lines.size());
  const auto list_nonzeros = [&](const auto& visit) {
    for (int step = 0; step < size; ++step) visit(step, step, 1);
    list([&](int row, int column, double value) {
      if (value != 0) visit(row, column, value);
    });
  };
  std::vector<int> lengths(size);
  list_nonzeros([&](int row, int /*column*/, double /*value*/) { ++lengths[row]; });
  const auto pattern = std::make_shared<Pattern>(*context, size, size);
  for (int row = 0; row < size; ++row) pattern->set_length(row, std::exchange(lengths[row], 0));
  pattern->allocate(*context);
  const auto matrix = Csr<double>::allocate(context, pattern, 1);
  list_nonzeros([&](int row, int column, double value) {
    pattern->mutable_row(row)[lengths[row]] = column;
    matrix.values[pattern->offsets()[row] + lengths[row]++] = value;
  });
  for_each_row(*context, *pattern, [&](int row) {
    sort_row({pattern->mutable_row(row), pattern->row(row).size()}, matrix.at(pattern->offsets()[row]));
  });
  return {matrix, std::move(lines)};
}

}  // namespace lacuna::detail
