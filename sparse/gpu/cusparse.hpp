// The seam to cuSPARSE. Nothing above it needs NVIDIA's headers. Every address is one on the GPU.
#pragma once

#include <memory>

#include <lacuna/sparse/operands.hpp>

#include "core/gpu/buffer.hpp"
#include "sparse/gpu/view.hpp"

namespace lacuna::detail {

/// Compressed rows of single numbers, with rising indices.
struct Compressed {
  GpuBuffer<int> offsets;
  GpuBuffer<int> indices{};
  GpuBuffer<std::byte> values{};
};

/// All that cuSPARSE prepares for products on one pattern. It may be destroyed after its context, but not used.
class VectorProduct {
 public:
  virtual ~VectorProduct() = default;
  /// Queues y = A x, which gives the same bits on every run. Safe from any thread.
  virtual void apply(void* values, const void* x, void* y) = 0;
};

/// The same for solves with one triangle and one pair of vectors.
class TriangularSolve {
 public:
  virtual ~TriangularSolve() = default;
  virtual void apply() = 0;
};

/// A context's handle to the library. Safe from any thread. Each call throws DeviceError or MemoryError.
///
/// Every matrix here has at least one entry, and only the matrix of `prepare_product` may have blocks.
class Cusparse {
 public:
  /// Loads the library.
  static std::unique_ptr<Cusparse> open(const ContextState& context);
  virtual ~Cusparse() = default;

  /// The pattern of `a` must outlive the result. The vectors are examples, and are not touched.
  [[nodiscard]] virtual std::unique_ptr<VectorProduct> prepare_product(const MatrixView& a, const void* x, void* y) = 0;

  /// Prepares x = inverse(U) b, or the same with the transpose of U. U holds `double` and has a unit diagonal. The
  /// matrix and the vectors must outlive the result.
  [[nodiscard]] virtual std::unique_ptr<TriangularSolve> prepare_solve(const MatrixView& upper, Side side,
                                                                       const double* b, double* x) = 0;

  /// a + sign * b, and a * b. Both keep zeros, and wait for the size of the result.
  [[nodiscard]] virtual Compressed add(const MatrixView& a, const MatrixView& b, double sign) = 0;
  [[nodiscard]] virtual Compressed multiply(const MatrixView& a, const MatrixView& b) = 0;

  /// The transposed pattern. A label for each slot moves along with it.
  [[nodiscard]] virtual Compressed transpose(const PatternView& pattern, const int* labels, int* moved_labels) = 0;
};

/// Opens the library on first use, so that a program that needs nothing of cuSPARSE runs without it.
Cusparse& cusparse_of(ContextState& context);

}  // namespace lacuna::detail
