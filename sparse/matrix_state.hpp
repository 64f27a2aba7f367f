#pragma once

#include "core/array/array_state.hpp"
#include "core/recorder.hpp"
#include "sparse/algebra/eliminated_unknowns.hpp"
#include "sparse/gpu/gpu_csr.hpp"
#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

/// One version of a SparseMatrix. It starts on the host or on the GPU, wherever it was computed, and is copied to the
/// other when it is first needed there. The const functions are safe from any thread.
template <class T>
class MatrixState {
 public:
  /// If `a` has the pattern of `origin`, the two matrices also share the pattern's copy on the other device.
  explicit MatrixState(Csr<T> a, const MatrixState* origin = nullptr);
  explicit MatrixState(GpuCsr a, const MatrixState* origin = nullptr);
  /// The pattern of `like` with other values, on the context's device. With null values, the state is only a shape.
  MatrixState(const MatrixState& like, const std::shared_ptr<const Allocation>& values);

  /// Stands for the matrix on a tape, with an element for each block. Null for a constant. Set only in a new matrix.
  std::shared_ptr<ArrayState> token;
  /// The unknowns eliminated from this matrix, or from one that it was computed from. Set only in a new matrix.
  EliminatedUnknowns eliminated;

  [[nodiscard]] const std::shared_ptr<ContextState>& context() const { return context_; }
  [[nodiscard]] bool has_gpu() const { return context_->gpu() != nullptr; }
  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] int block() const { return block_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::string describe() const { return fmt::format("a {} x {} matrix", rows_, columns_); }

  /// Whether the two patterns are known to match without a comparison.
  [[nodiscard]] bool shares_pattern(const MatrixState& other) const {
    return patterns_ == other.patterns_ && block_ == other.block_;
  }
  [[nodiscard]] bool is_borrowed() const {
    return borrows_from_gpu() || (host_.peek() != nullptr && host_.peek()->is_borrowed());
  }

  /// For a new shape that a Rule's maps will capture.
  void let_tape_hold_pattern() {
    const std::int64_t bytes = size_ / (block_ * block_) * sizeof(int) + (rows_ / block_ + 1) * sizeof(std::int64_t);
    patterns_ = held_by_tape(patterns_, "the pattern of a matrix", bytes);
  }

  [[nodiscard]] const std::shared_ptr<const Pattern>& host_pattern() const;
  [[nodiscard]] const Csr<T>& host() const;
  [[nodiscard]] T coeff(int row, int column) const;

  [[nodiscard]] const GpuCsr& device() const;
  /// The matrix or its transpose.
  [[nodiscard]] GpuCsr device(Side side) const;

  /// The values on the host, to be written. The GPU's copy is dropped.
  [[nodiscard]] const Csr<T>& edit();

 private:
  struct Patterns {
    Lazy<std::shared_ptr<const Pattern>> host;
    Lazy<std::shared_ptr<const GpuPattern>> device;
  };

  /// The values of such a matrix may change unseen, so no copy of them can be trusted.
  [[nodiscard]] bool borrows_from_gpu() const { return device_.peek() != nullptr && device_.peek()->is_borrowed(); }
  [[nodiscard]] Csr<T> download() const;
  [[nodiscard]] const std::shared_ptr<const GpuPattern>& device_pattern() const;

  std::shared_ptr<ContextState> context_;
  int rows_;
  int columns_;
  int block_;
  std::int64_t size_;
  std::shared_ptr<Patterns> patterns_;
  Lazy<Csr<T>> host_;
  Lazy<GpuCsr> device_;
  Lazy<GpuCsr> transposed_;
  mutable std::mutex snapshot_mutex_;
  mutable Csr<T> snapshot_;  // of borrowed values, when the host last looked
};

/// Throws UsageError if the matrix is empty or its context is gone.
template <class T>
const MatrixState<T>& shape_of(const SparseMatrix<T>& matrix) {
  const auto& state = Internals::of(matrix);
  if (!state) fail("an empty SparseMatrix was used; build one and assign it first");
  if (!state->context()->is_alive()) state->context()->require_alive(state->describe());
  return *state;
}

/// The same for a caller that reads entries, which the lambda of a kernel may not do.
template <class T>
const MatrixState<T>& state_of(const SparseMatrix<T>& matrix) {
  require_host("using a SparseMatrix");
  return shape_of(matrix);
}

/// The same for a caller that hands entries, or numbers that are made from them, to the host program.
template <class T>
const MatrixState<T>& state_for_host(const SparseMatrix<T>& matrix) {
  const MatrixState<T>& state = state_of(matrix);
  if (state.token) note_host_value(*state.context(), {state.token});
  return state;
}

/// `data` is a Csr<T> or a GpuCsr.
template <class T, class Data>
SparseMatrix<T> make_matrix(Data data, const MatrixState<T>* origin = nullptr) {
  return Internals::make<SparseMatrix<T>>(std::make_shared<MatrixState<T>>(std::move(data), origin));
}

}  // namespace lacuna::detail
