#include "solvers/direct/screen.hpp"

#include <atomic>

#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {
namespace {

RowSums larger_sums(const RowSums& a, const RowSums& b) {
  return {larger(a.plain, b.plain), larger(a.scaled, b.scaled)};
}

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
    std::atomic<bool> agree = true;
    std::atomic<std::int64_t> paired = 0;
    matrix_.a.context->parallel_for(pattern_.rows(), pattern_.grain(), [&](std::int64_t begin, std::int64_t end) {
      const std::int64_t count = count_paired(static_cast<int>(begin), static_cast<int>(end));
      if (count < 0) agree = false;
      paired += count;
    });
    return agree && paired == pattern_.size();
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

  /// How many entries the lower triangle of these rows accounts for, or -1 if a pair is broken.
  [[nodiscard]] std::int64_t count_paired(int begin, int end) const {
    // Rows come in order, so the next image wanted from a column is usually the one after the last.
    constexpr int remembered = 1 << 11;
    std::array<std::int64_t, remembered> next_image{};
    const int* indices = pattern_.indices();
    const std::int64_t* offsets = pattern_.offsets();
    const double* values = matrix_.a.values.get();
    std::int64_t count = 0;
    for (int row = begin; row < end; ++row) {
      for (std::int64_t slot = offsets[row]; slot < offsets[row + 1] && indices[slot] <= row; ++slot) {
        const int column = indices[slot];
        std::int64_t& image = next_image[column % remembered];
        if (image < offsets[column] || image >= offsets[column + 1] || indices[image] != row) {
          image = pattern_.find(column, row);
        }
        if (image < 0 || differ(row, column, values[slot], values[image])) return -1;
        ++image;
        count += column == row ? 1 : 2;
      }
    }
    return count;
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
    for (auto row = static_cast<int>(begin); row < end; ++row) {
      RowSums sums;
      for (const std::int64_t slot : a.pattern->slots(row)) {
        sums.plain += std::abs(a.values[slot]);
        sums.scaled +=
            std::abs(a.values[slot]) * matrix.row_scale[row] * matrix.column_scale[a.pattern->indices()[slot]];
      }
      most = larger_sums(most, sums);
    }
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
