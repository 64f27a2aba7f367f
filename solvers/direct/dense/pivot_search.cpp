#include "solvers/direct/dense/pivot_search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace lacuna::detail {
namespace {

void record_exchange(std::vector<int>& order, int width, int i, int j) {
  if (order.empty()) {
    order.resize(width);
    std::iota(order.begin(), order.end(), 0);
  }
  std::swap(order[i], order[j]);
}

template <class T>
void exchange_rows(Panel<T>& panel, int i, int j) {
  if (i == j) return;
  for (int k = 0; k < panel.height(); ++k) std::swap(panel.at(i, k), panel.at(j, k));
  record_exchange(panel.row_order, panel.width, i, j);
  panel.sign = -panel.sign;
}

template <class T>
void exchange_columns(Panel<T>& panel, int i, int j) {
  if (i == j) return;
  for (int k = 0; k < panel.height(); ++k) std::swap(panel.at(k, i), panel.at(k, j));
  record_exchange(panel.column_order, panel.width, i, j);
  panel.sign = -panel.sign;
}

/// Four maxima hide the latency of comparing.
template <class T>
T largest_magnitude(const T* values, int count) {
  std::array<T, 4> most{};
  int i = 0;
  for (; i + 4 <= count; i += 4) {
    for (int lane = 0; lane < 4; ++lane) most[lane] = std::max(most[lane], std::abs(values[i + lane]));
  }
  for (; i < count; ++i) most[0] = std::max(most[0], std::abs(values[i]));
  return std::ranges::max(most);
}

template <class T>
class Search {
 public:
  Search(Panel<T>& panel, Range range, const PivotRule& rule, const Kernels<T>& kernels)
      : panel_(panel), rule_(rule), kernels_(kernels), next_(range.begin), end_(range.end) {}

  Progress run() {
    // The search goes round and round, and stops when every column left has failed since the last pivot.
    for (int column = next_, failures = 0; failures < end_ - next_; ++column) {
      if (column < next_ || column >= end_) column = next_;
      const ColumnMaximum maximum = column_maximum(column, column);
      const T diagonal = panel_.at(column, column);
      if (std::max(maximum.most, std::abs(diagonal)) <= negligible<T>) {
        exchange(panel_, next_, column);
        return {next_, Status::singular};
      }
      if (rule_.method == Factorization::llt && !(diagonal > negligible<T>))
        return {next_, Status::not_positive_definite};
      failures = try_column(column, maximum) ? 0 : failures + 1;
    }
    return {next_};
  }

 private:
  /// The largest magnitude among a column's entries that are not yet eliminated, apart from its diagonal.
  struct ColumnMaximum {
    T most = 0;
    int best_row = -1;  ///< The largest one that could be a pivot, if any is not zero.
  };

  [[nodiscard]] ColumnMaximum column_maximum(int column, int skipped_row) const {
    ColumnMaximum maximum;
    for (int row = next_; row < end_; ++row) {
      const T magnitude = std::abs(panel_.at(row, column));
      if (row != column && row != skipped_row && magnitude > maximum.most) maximum = {magnitude, row};
    }
    maximum.most = std::max(maximum.most, largest_magnitude(panel_.sides[0][column] + end_, panel_.height() - end_));
    return maximum;
  }

  [[nodiscard]] bool is_stable(T pivot, T most) const {
    return std::abs(pivot) > negligible<T> && std::abs(pivot) >= rule_.threshold * most;
  }

  bool try_column(int column, const ColumnMaximum& maximum) {
    const T diagonal = panel_.at(column, column);
    if (rule_.method == Factorization::lu) {
      const bool has_better =
          maximum.best_row >= 0 && std::abs(panel_.at(maximum.best_row, column)) > std::abs(diagonal);
      const int row = has_better ? maximum.best_row : column;
      if (!is_stable(panel_.at(row, column), maximum.most)) return false;
      exchange_rows(panel_, next_, row);
      exchange_columns(panel_, next_, column);
    } else if (rule_.method == Factorization::llt || is_stable(diagonal, maximum.most)) {
      exchange(panel_, next_, column);
    } else {
      return maximum.best_row >= 0 && try_pair(std::min(column, maximum.best_row), std::max(column, maximum.best_row));
    }
    eliminate_single();
    return true;
  }

  bool try_pair(int first, int second) {
    const double coupling = panel_.at(second, first);
    const PairInverse inverse(panel_.at(first, first), coupling, panel_.at(second, second));
    const double size = std::abs(inverse.determinant_over_b);
    // A determinant that comes from cancellation would make the inverse inaccurate.
    if (size <= negligible<T> || size < std::abs(coupling) / 2) return false;
    const double x = column_maximum(first, second).most;
    const double y = column_maximum(second, first).most;
    const double growth = std::max(std::abs(inverse.c_over_b) * x + y, x + std::abs(inverse.a_over_b) * y);
    if (!(rule_.threshold * growth <= size)) return false;
    exchange(panel_, next_, first);
    exchange(panel_, next_ + 1, second);
    eliminate_pair(inverse);
    return true;
  }

  void eliminate_single() {
    const int k = next_++;
    const T inverse = 1 / panel_.at(k, k);
    for (int side = 0; side < panel_.side_count(); ++side) {
      for (int j = next_; j < end_; ++j) subtract(side, j, k, panel_.sides[1 - side][k][j] * inverse);
    }
    for (int side = 0; side < panel_.side_count(); ++side) {
      T* column = panel_.sides[side][k];
      for (int i = next_, height = panel_.height(); i < height; ++i) column[i] *= inverse;
    }
  }

  void eliminate_pair(const PairInverse& inverse) {
    const int k = std::exchange(next_, next_ + 2);
    T* first = panel_.sides[0][k];
    T* second = panel_.sides[0][k + 1];
    for (int j = next_; j < end_; ++j) {
      const auto [x, y] = inverse(first[j], second[j]);
      subtract(0, j, k, x);
      subtract(0, j, k + 1, y);
    }
    for (int i = next_, height = panel_.height(); i < height; ++i) {
      const auto [x, y] = inverse(first[i], second[i]);
      first[i] = x;
      second[i] = y;
    }
    panel_.subdiagonal.resize(panel_.width);
    panel_.subdiagonal[k] = std::exchange(first[k + 1], T{0});
  }

  /// Column j -= factor * column k.
  void subtract(int side, int j, int k, T factor) {
    if (factor == 0) return;
    kernels_.subtract_multiple(panel_.sides[side][j] + j, panel_.sides[side][k] + j, factor, panel_.height() - j);
  }

  Panel<T>& panel_;
  const PivotRule& rule_;
  const Kernels<T>& kernels_;
  int next_;
  int end_;
};

}  // namespace

template <class T>
void exchange(Panel<T>& panel, int i, int j) {
  if (i == j) return;
  if (panel.side_count() == 2) {
    exchange_rows(panel, i, j);
    exchange_columns(panel, i, j);
    return;
  }
  for (int k = 0; k < panel.height(); ++k) {
    if (k != i && k != j) std::swap(panel.at(k, i), panel.at(k, j));
  }
  std::swap(panel.at(i, i), panel.at(j, j));
  record_exchange(panel.row_order, panel.width, i, j);
  record_exchange(panel.column_order, panel.width, i, j);
}

template <class T>
Progress eliminate_with_search(Panel<T>& panel, Range range, const PivotRule& rule, const Kernels<T>& kernels) {
  return Search<T>(panel, range, rule, kernels).run();
}

template void exchange(Panel<float>&, int, int);
template void exchange(Panel<double>&, int, int);
template Progress eliminate_with_search(Panel<float>&, Range, const PivotRule&, const Kernels<float>&);
template Progress eliminate_with_search(Panel<double>&, Range, const PivotRule&, const Kernels<double>&);

}  // namespace lacuna::detail
