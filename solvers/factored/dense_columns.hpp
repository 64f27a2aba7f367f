#pragma once

#include <lacuna/sparse/operands.hpp>

#include "core/context_state.hpp"
#include "solvers/iterative/entrywise.hpp"

namespace lacuna::detail {

/// A dense matrix that counts against the memory limit. It starts as zeros.
class DenseColumns {
 public:
  DenseColumns(const ContextState& context, std::int64_t rows, std::int64_t count, std::string_view purpose)
      : rows_(rows), count_(count), numbers_(context.memory(), rows * count, purpose, Contents::zeros) {}

  [[nodiscard]] std::int64_t count() const { return count_; }
  double* operator[](std::int64_t column) { return numbers_.data() + column * rows_; }
  const double* operator[](std::int64_t column) const { return numbers_.data() + column * rows_; }

  [[nodiscard]] Eigen::Map<Eigen::MatrixXd> matrix() { return {numbers_.data(), rows_, count_}; }
  [[nodiscard]] Eigen::Map<const Eigen::MatrixXd> matrix() const { return {numbers_.data(), rows_, count_}; }
  [[nodiscard]] Columns<double> to_write() { return {numbers_.data(), rows_, count_}; }
  [[nodiscard]] Columns<const double> to_read() const { return {numbers_.data(), rows_, count_}; }

  /// Numbers of either sign and of a size near 1, which follow from the seed.
  void fill_with_noise(int seed) {
    for (std::int64_t i = 0; i < numbers_.size(); ++i)
      numbers_[i] = entry_of<double>(Entrywise::noise, nullptr, nullptr, seed, i);
  }

 private:
  std::int64_t rows_;
  std::int64_t count_;
  Buffer<double> numbers_;
};

/// How many right-hand sides to solve for together.
inline constexpr int solve_batch = 32;

}  // namespace lacuna::detail
