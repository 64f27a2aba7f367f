#pragma once

#include <memory>

#include "core/gpu/buffer.hpp"
#include "sparse/gpu/cusparse.hpp"
#include "sparse/storage/lazy.hpp"

namespace lacuna::detail {

/// A Pattern on the GPU. Its offsets are 32-bit, as cuSPARSE wants them no wider than the indices. It serves matrices
/// of one number type and block size.
struct GpuPattern {
  struct Transposed {
    std::shared_ptr<const GpuPattern> pattern;
    GpuBuffer<int> sources;  ///< For each slot of the transpose, the slot that it mirrors.
  };

  static std::shared_ptr<const GpuPattern> make(int columns, GpuBuffer<int> offsets, GpuBuffer<int> indices);
  static std::shared_ptr<const GpuPattern> empty(const ContextState& context, int rows, int columns);

  [[nodiscard]] int rows() const { return static_cast<int>(offsets.size() - 1); }
  [[nodiscard]] int size() const { return static_cast<int>(indices.size()); }
  [[nodiscard]] PatternView view() const { return {rows(), columns, size(), offsets.data(), indices.data()}; }

  int columns = 0;
  GpuBuffer<int> offsets;
  GpuBuffer<int> indices;

  // What does not depend on the values is kept here, so that it outlasts a refill.
  Lazy<std::unique_ptr<VectorProduct>> product;
  Lazy<Transposed> transposed;
};

struct GpuRoutes;

/// A Csr on the GPU. Its number type is a value, so that one host function and one routine serve both.
struct GpuCsr {
  std::shared_ptr<ContextState> context;
  std::shared_ptr<const GpuPattern> pattern;  ///< In blocks.
  int block = 1;
  ScalarType type = ScalarType::f64;
  std::shared_ptr<std::byte> values{};        ///< Has no owner if it is borrowed.
  std::shared_ptr<const GpuRoutes> routes{};  ///< Of the entries of the last refill.

  /// This matrix with new values of its own, for the caller to write.
  [[nodiscard]] GpuCsr with_new_values(Contents contents = Contents::undefined) const;
  /// Like the function above, on another pattern.
  [[nodiscard]] GpuCsr with_new_values(std::shared_ptr<const GpuPattern> other) const {
    return GpuCsr{context, std::move(other), block, type}.with_new_values();
  }
  [[nodiscard]] GpuCsr with_values(GpuBuffer<std::byte> buffer) const;
  [[nodiscard]] GpuCsr copy() const;

  [[nodiscard]] int rows() const { return pattern->rows() * block; }
  [[nodiscard]] int columns() const { return pattern->columns * block; }
  [[nodiscard]] std::int64_t size() const { return std::int64_t{pattern->size()} * block * block; }
  [[nodiscard]] bool is_borrowed() const { return values.use_count() == 0; }
  [[nodiscard]] MatrixView view() const { return {pattern->view(), block, type, values.get()}; }
  [[nodiscard]] Gpu& gpu() const { return *context->gpu(); }
};

/// Throws UsageError if a matrix on the GPU cannot have so many numbers.
void require_fit_for_gpu(std::int64_t numbers);

}  // namespace lacuna::detail
