#include "solvers/direct/kept_scaling.hpp"

#include "solvers/ordering/graph.hpp"
#include "solvers/ordering/reduce_pieces.hpp"

namespace lacuna::detail {
namespace {

constexpr double farthest_from_one = 8;

struct RowFindings {
  RowSums sums;
  int unbalanced = 0;
  int weak = 0;
};

}  // namespace

KeptScaling::KeptScaling(const ScaledMatrix& analyzed, std::span<const int> diagonal_rows, Factorization method)
    : scales_(analyzed.scales), diagonal_places_(analyzed.a.rows()) {
  const Pattern& pattern = *analyzed.a.pattern;
  for_each_row(*analyzed.a.context, pattern, [&](int column) {
    const int row = diagonal_rows.empty() ? column : diagonal_rows[column];
    const std::int64_t slot = pattern.find(row, column);
    diagonal_places_[row] = slot < 0 ? -1 : static_cast<int>(slot - pattern.offsets()[row]);
  });
  // For LU, only a strong diagonal shows that the columns are balanced too. A dense row's is weak on purpose.
  if (method == Factorization::lu) {
    for (const int row : find_dense_rows(pattern)) allowed_weak_ += static_cast<int>(is_weak(analyzed, row));
  }
  for (int row = 0; method == Factorization::ldlt && row < pattern.rows(); ++row) {
    allowed_weak_ += static_cast<int>(is_weak(analyzed, row));
  }
}

inline bool KeptScaling::is_weak(const ScaledMatrix& matrix, int row) const {
  if (diagonal_places_[row] < 0) return true;
  const std::int64_t slot = matrix.a.pattern->offsets()[row] + diagonal_places_[row];
  const double scale = matrix.column_scale[matrix.a.pattern->indices()[slot]];
  return !(std::abs(matrix.a.values[slot] * matrix.row_scale[row] * scale) >= weak_diagonal);
}

std::optional<RowSums> KeptScaling::measure(const ScaledMatrix& matrix) const {
  const Pattern& pattern = *matrix.a.pattern;
  const auto piece = [&](std::int64_t begin, std::int64_t end) {
    RowFindings found;
    for (auto row = static_cast<int>(begin); row < end; ++row) {
      const RowNorms norms = norms_of_row(matrix, row);
      found.sums = larger_sums(found.sums, norms.sums);
      const double size = std::max(norms.most, norms.sums.scaled / sum_of_a_dense_row);
      found.unbalanced += static_cast<int>(!(size * farthest_from_one >= 1 && norms.most < farthest_from_one));
      found.weak += static_cast<int>(is_weak(matrix, row));
    }
    return found;
  };
  const auto join = [](const RowFindings& a, const RowFindings& b) {
    return RowFindings{larger_sums(a.sums, b.sums), a.unbalanced + b.unbalanced, a.weak + b.weak};
  };
  const RowFindings found = reduce_pieces(*matrix.a.context, pattern.rows(), pattern.grain(), piece, join);
  if (found.unbalanced > 0 || found.weak > allowed_weak_) return std::nullopt;
  return found.sums;
}

}  // namespace lacuna::detail
