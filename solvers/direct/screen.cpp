#include "solvers/direct/screen.hpp"

#include "solvers/ordering/mirror_images.hpp"

namespace lacuna::detail {
namespace {

RowSums largest_column_sums(const ScaledMatrix& matrix) {
  const Csr<double>& a = matrix.a;
  std::vector<RowSums> sums(a.columns());
  for_each_entry_by_column(*a.context, *a.pattern, [&](int row, std::int64_t slot) {
    const int column = a.pattern->indices()[slot];
    sums[column].plain += std::abs(a.values[slot]);
    sums[column].scaled += std::abs(a.values[slot]) * matrix.row_scale[row] * matrix.column_scale[column];
  });
  return std::accumulate(sums.begin(), sums.end(), RowSums{}, larger_sums);
}

/// Compares entries with their mirror images.
class Mirror {
 public:
  Mirror(const ScaledMatrix& matrix, double epsilon)
      : matrix_(matrix), pattern_(*matrix.a.pattern), tolerance_(roundings * epsilon) {}

  /// The usual case, in one quick pass: the pattern is symmetric and every pair agrees.
  [[nodiscard]] bool all_pairs_agree() const {
    const auto agree = [this, values = matrix_.a.values.get()](int row, int column, std::int64_t slot,
                                                               std::int64_t image) {
      return !differ(row, column, values[slot], values[image]);
    };
    return count_mirrored_diagonal(*matrix_.a.context, pattern_, agree) >= 0;
  }

  /// The column of the first entry of a row that differs from its image, or -1.
  [[nodiscard]] int first_difference(int row) const {
    for (const std::int64_t slot : pattern_.slots(row)) {
      const int column = pattern_.indices()[slot];
      if (differ(row, column, matrix_.a.values[slot], matrix_.a.coeff(column, row))) return column;
    }
    return -1;
  }

 private:
  static constexpr double roundings = 128;

  [[nodiscard]] bool differ(int row, int column, double value, double image) const {
    if (value == image) return false;
    const double scale = matrix_.row_scale[row] * matrix_.column_scale[column];
    return std::abs(value - image) * scale > tolerance_ * std::max(1.0, std::abs(value) * scale);
  }

  const ScaledMatrix& matrix_;
  const Pattern& pattern_;
  double tolerance_;
};

}  // namespace

RowSums largest_row_sums(const ScaledMatrix& matrix, Side side) {
  if (side == Side::transposed) return largest_column_sums(matrix);
  const Csr<double>& a = matrix.a;
  const auto piece = [&](std::int64_t begin, std::int64_t end) {
    RowSums most;
    for (auto row = static_cast<int>(begin); row < end; ++row) most = larger_sums(most, norms_of_row(matrix, row).sums);
    return most;
  };
  return reduce(*a.context, a.rows(), a.pattern->grain(), RowSums{}, piece, larger_sums);
}

std::optional<FactorReport> check_finite(const Csr<double>& a) {
  const std::int64_t slot =
      find_first(*a.context, a.size(), vector_grain, [&](std::int64_t k) { return !std::isfinite(a.values[k]); });
  if (slot == a.size()) return std::nullopt;
  const std::int64_t* offsets = a.pattern->offsets();
  const auto row = std::upper_bound(offsets, offsets + a.rows(), slot) - offsets - 1;
  const int column = a.pattern->indices()[slot];
  return FactorReport{Status::not_finite,
                      fmt::format("entry ({}, {}) of the matrix is {}", row, column, a.values[slot]), column};
}

std::optional<FactorReport> check_symmetric(const ScaledMatrix& matrix, double epsilon, std::string_view alternative) {
  const Mirror mirror(matrix, epsilon);
  if (mirror.all_pairs_agree()) return std::nullopt;
  const Csr<double>& a = matrix.a;
  const auto row = static_cast<int>(find_first(*a.context, a.rows(), a.pattern->grain(), [&](std::int64_t i) {
    return mirror.first_difference(static_cast<int>(i)) >= 0;
  }));
  if (row == a.rows()) return std::nullopt;
  const int column = mirror.first_difference(row);
  return FactorReport{Status::not_symmetric,
                      fmt::format("the matrix is not symmetric: entry ({0}, {1}) is {2} and entry ({1}, {0}) is {3}; "
                                  "store both triangles, or use {4}",
                                  row, column, a.coeff(row, column), a.coeff(column, row), alternative),
                      column};
}

}  // namespace lacuna::detail
