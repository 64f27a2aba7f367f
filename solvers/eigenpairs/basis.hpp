#pragma once

#include "solvers/eigenpairs/pencil.hpp"

namespace lacuna::detail::spectrum {

/// Vectors with V^T M V = I. The eigenvectors that were found come first, and a Lanczos basis follows them.
class Basis {
 public:
  explicit Basis(const Pencil& pencil) : pencil_(pencil), vectors_(pencil.context(), pencil.size(), 0, purpose) {}

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] Columns<const double> columns(int first, int count) const {
    return {vectors_[first], pencil_.size(), count};
  }

  void reserve(int capacity);
  void truncate(int size) { size_ = size; }
  void copy(int from, int to) { vectors_.matrix().col(to) = vectors_.matrix().col(from); }

  /// Appends what is new in each vector of a block, for which there must be room. A vector with nothing new above
  /// rounding adds none. Returns the coefficients of the block in the whole basis.
  Eigen::MatrixXd append(DenseColumns block);

  /// Replaces the vectors from `first` on by some combinations of them, one for each column of `weights`.
  void combine(int first, const Eigen::MatrixXd& weights);

 private:
  /// Removes from some columns their components along the vectors from `first` on, and returns those.
  Eigen::MatrixXd remove_components(int first, Columns<double> block) const;
  [[nodiscard]] Eigen::VectorXd norms(Columns<const double> block) const;

  const Pencil& pencil_;
  DenseColumns vectors_;
  int size_ = 0;
};

}  // namespace lacuna::detail::spectrum
