// Incomplete factorizations with no fill (Meijerink and van der Vorst, 1977). Incomplete LU of a symmetric matrix is
// its incomplete Cholesky factorization, as L D L^T, so one elimination serves both.
#include "solvers/iterative/preconditioners/preconditioners.hpp"
#include "sparse/algebra/algebra.hpp"
#include "sparse/algebra/convert.hpp"
#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {
namespace {

/// The matrix with every diagonal entry stored.
Csr<double> with_diagonal(const Csr<double>& a) {
  const auto lacks = [&](std::int64_t row) { return a.find(static_cast<int>(row), static_cast<int>(row)) == nullptr; };
  if (find_first(*a.context, a.rows(), vector_grain, lacks) == a.rows()) return a;
  std::vector<int> all(a.rows());
  std::iota(all.begin(), all.end(), 0);
  return with_slots(a, all, all);
}

double largest_in_row(const Csr<double>& a, int row) {
  double most = 0;
  a.for_each_in_row(row, [&](int /*column*/, double value) { most = std::max(most, std::abs(value)); });
  return most;
}

/// Gaussian elimination row by row, which drops all that falls outside the pattern.
class Elimination {
 public:
  explicit Elimination(const Csr<double>& a)
      : a_(a),
        pattern_(*a.pattern),
        lu_(Csr<double>::allocate(a.context, a.pattern, 1)),
        diagonals_(a.context->memory(), a.rows(), purpose),
        slots_(a.context->memory(), a.rows(), purpose) {
    for_each_row(*a.context, pattern_, [&](int row) { diagonals_[row] = pattern_.find(row, row); });
    std::ranges::fill(slots_, -1);
  }

  /// Rows must come in order, and may start over. Returns the pivot, for the caller to judge or change.
  double& eliminate(int row, double diagonal_factor) {
    for (const std::int64_t slot : pattern_.slots(row)) {
      lu_.values[slot] = a_.values[slot];
      slots_[pattern_.indices()[slot]] = slot;
    }
    lu_.values[diagonals_[row]] *= diagonal_factor;
    for (std::int64_t slot = pattern_.offsets()[row]; slot < diagonals_[row]; ++slot) subtract_row(row, slot);
    for (const int column : pattern_.row(row)) slots_[column] = -1;
    return lu_.values[diagonals_[row]];
  }

  [[nodiscard]] double given_diagonal(int row) const { return a_.values[diagonals_[row]]; }

  /// With `is_symmetric`, U is taken to be the transpose of L.
  [[nodiscard]] IncompleteFactor finish(bool is_symmetric) const {
    if (!std::isfinite(norm(lu_, Norm::infinity))) {
      return IterationReport{Status::breakdown, "the incomplete factorization overflowed; use another preconditioner"};
    }
    std::vector<int> lines(a_.rows());
    std::iota(lines.begin(), lines.end(), 0);
    Triangles triangles{.pivots = std::vector<PivotRow>(a_.rows())};
    for (const int row : lines) triangles.pivots[row].divisor = lu_.values[diagonals_[row]];
    if (!is_symmetric) triangles.sides.push_back({transpose(triangle(/*is_upper=*/false)), lines});
    triangles.sides.push_back({triangle(/*is_upper=*/true), lines});
    return triangles;
  }

 private:
  static constexpr std::string_view purpose = "an incomplete factorization";

  /// Subtracts the multiple of an earlier row that clears a slot of this one, and leaves the multiplier in that slot.
  void subtract_row(int row, std::int64_t slot) {
    double* values = lu_.values.get();
    const int* indices = pattern_.indices();
    const int above = indices[slot];
    const double multiplier = values[slot] /= values[diagonals_[above]];
    const std::int64_t end = pattern_.offsets()[row + 1];
    const std::int64_t end_above = pattern_.offsets()[above + 1];

    // Walking through a dense row once for each short one would take quadratic time.
    if (end_above - diagonals_[above] > 16 * (end - slot)) {
      for (std::int64_t target = slot + 1; target < end; ++target) {
        const std::int64_t source = pattern_.find(above, indices[target]);
        if (source >= 0) values[target] -= multiplier * values[source];
      }
      return;
    }
    for (std::int64_t source = diagonals_[above] + 1; source < end_above; ++source) {
      const std::int64_t target = slots_[indices[source]];
      if (target >= 0) values[target] -= multiplier * values[source];
    }
  }

  /// With a unit diagonal.
  [[nodiscard]] Csr<double> triangle(bool is_upper) const {
    const auto slots_of = [&](int row) {
      return is_upper ? std::views::iota(diagonals_[row], pattern_.offsets()[row + 1])
                      : std::views::iota(pattern_.offsets()[row], diagonals_[row] + 1);
    };
    const auto pattern = make_pattern(*a_.context, a_.rows(), a_.rows(), [&](int row, const auto& emit) {
      for (const std::int64_t slot : slots_of(row)) emit(pattern_.indices()[slot]);
    });
    auto result = Csr<double>::allocate(a_.context, pattern, 1);
    for_each_row(*a_.context, *pattern, [&](int row) {
      double* next = result.at(pattern->offsets()[row]);
      const double divisor = is_upper ? lu_.values[diagonals_[row]] : 1;
      for (const std::int64_t slot : slots_of(row)) *next++ = slot == diagonals_[row] ? 1 : lu_.values[slot] / divisor;
    });
    return result;
  }

  Csr<double> a_;
  const Pattern& pattern_;
  Csr<double> lu_;
  Buffer<std::int64_t> diagonals_;  // the slot of each
  Buffer<std::int64_t> slots_;      // of each column in the current row, or -1
};

/// Factorizes A + shift * diagonal(A). Returns whether every pivot was safely positive.
bool try_shift(Elimination& elimination, int size, double shift, double epsilon) {
  const double least_pivot = std::sqrt(epsilon);
  for (int row = 0; row < size; ++row) {
    double& pivot = elimination.eliminate(row, 1 + shift);
    if (elimination.given_diagonal(row) == 0) pivot = 1;  // of a row of zeros
    if (!(pivot > least_pivot * elimination.given_diagonal(row))) return false;
  }
  return true;
}

}  // namespace

/// Even a positive definite matrix may meet a pivot that is not positive. A large enough shift makes the matrix
/// diagonally dominant, and then every pivot is positive (Manteuffel, 1980).
IncompleteFactor incomplete_cholesky(const Csr<double>& a, double epsilon) {
  const auto is_indefinite = [&](std::int64_t index) {
    const auto row = static_cast<int>(index);
    const double diagonal = a.coeff(row, row);
    return diagonal < 0 || (diagonal == 0 && largest_in_row(a, row) > 0);
  };
  if (const auto row = static_cast<int>(find_first(*a.context, a.rows(), vector_grain, is_indefinite));
      row < a.rows()) {
    return IterationReport{
        Status::not_positive_definite,
        fmt::format("incomplete Cholesky needs a positive definite matrix, and entry ({0}, {0}) is {1}", row,
                    a.coeff(row, row))};
  }
  Elimination elimination(with_diagonal(a));
  for (double shift = 0; !try_shift(elimination, a.rows(), shift, epsilon); shift = std::max(2 * shift, 1e-3)) {
    // With a unit diagonal, the other entries of a positive definite matrix are below 1, so this much is enough.
    if (shift > 2.0 * a.rows()) {
      return IterationReport{Status::not_positive_definite, "incomplete Cholesky needs a positive definite matrix"};
    }
  }
  return elimination.finish(/*is_symmetric=*/true);
}

/// A pivot that has cancelled is replaced by one of the row's own size. That makes a poorer preconditioner, but cannot
/// make a wrong answer.
IncompleteFactor incomplete_lu(const Csr<double>& a, double epsilon) {
  Elimination elimination(with_diagonal(a));
  for (int row = 0; row < a.rows(); ++row) {
    double& pivot = elimination.eliminate(row, 1);
    if (std::abs(pivot) > 1024 * epsilon * std::abs(elimination.given_diagonal(row))) continue;
    const double size = largest_in_row(a, row);
    pivot = size > 0 ? size : 1;
  }
  return elimination.finish(/*is_symmetric=*/false);
}

}  // namespace lacuna::detail
