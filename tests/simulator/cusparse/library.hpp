// What the functions of the simulated cuSPARSE share. Each checks its arguments at once and queues plain loops on the
// stream. It refuses whatever NVIDIA's manual does not allow, and also what it does not simulate.
#pragma once

#pragma GCC visibility push(default)
#include <cusparse.h>
#pragma GCC visibility pop

#include <fmt/format.h>

#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "tests/simulator/hooks.hpp"

namespace lacuna::simulator {

/// Memory that a function has been lent, and how much of it the function asked for.
struct Workspace {
  void* address = nullptr;
  std::size_t bytes = 0;

  /// These three are for queued work. What `stamp` leaves must be there for `require_stamp`.
  void stamp(std::uint64_t mark) const;
  void require_stamp(std::uint64_t mark) const;
  void spoil() const { stamp(~std::uint64_t{0}); }
};

/// Compressed rows of blocks in the GPU's memory.
struct Matrix {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t size = 0;
  const void* offsets = nullptr;
  const void* indices = nullptr;
  const void* values = nullptr;
  cudaDataType type = CUDA_R_64F;
  std::int64_t block = 1;

  bool operator==(const Matrix&) const = default;
};

struct Vector {
  std::int64_t size = 0;
  void* values = nullptr;
  cudaDataType type = CUDA_R_64F;

  bool operator==(const Vector&) const = default;
};

}  // namespace lacuna::simulator

struct cusparseContext {
  CUcontext context = nullptr;
  CUstream stream = nullptr;
};

struct cusparseDnVecDescr : lacuna::simulator::Vector {};

struct cusparseSpMatDescr {
  lacuna::simulator::Matrix matrix;
  bool has_blocks = false;
  std::optional<cusparseFillMode_t> fill{};
  std::optional<cusparseDiagType_t> diagonal{};
  /// What cusparseSpMV_preprocess was last given.
  mutable void* active_buffer = nullptr;
  mutable cusparseSpMVAlg_t active_algorithm = CUSPARSE_SPMV_ALG_DEFAULT;
};

namespace lacuna::simulator {

/// In a call this gives its status, and in queued work a fault of the GPU.
struct Refusal : std::runtime_error {
  Refusal(cusparseStatus_t status, const std::string& message) : std::runtime_error(message), status(status) {}

  cusparseStatus_t status;
};

inline void require(bool holds, const char* rule, cusparseStatus_t status = CUSPARSE_STATUS_INVALID_VALUE) {
  if (!holds) throw Refusal(status, fmt::format("cuSPARSE requires that {}", rule));
}

inline void require_supported(bool holds, const char* rule) { require(holds, rule, CUSPARSE_STATUS_NOT_SUPPORTED); }

/// Runs the body of a function of the library.
cusparseStatus_t enter(const char* name, const std::function<void()>& body);
/// The same for one that takes a handle, whose CUDA context must be current.
cusparseStatus_t enter(const char* name, cusparseHandle_t handle, const std::function<void()>& body);

void queue(cusparseHandle_t handle, std::function<void()> work);
void wait(cusparseHandle_t handle);

/// CUSPARSE_VERSION, or LACUNA_SIMULATOR_CUSPARSE from the environment.
int version();

/// Reads a scalar from the host.
double coefficient(const void* address, cudaDataType type);

/// Calls `visit(T{})` with `float` or `double`.
template <class Visit>
void with_real(cudaDataType type, const Visit& visit) {
  type == CUDA_R_32F ? visit(float{}) : visit(double{});
}

/// The GPU's memory, for queued work.
template <class T>
std::span<T> view(const void* address, std::int64_t count, std::size_t alignment = alignof(T)) {
  if (count == 0) return {};
  void* const first = host_view(reinterpret_cast<CUdeviceptr>(address), count * sizeof(T), alignment);
  require(first != nullptr, "its operands are in the card's memory");
  return {static_cast<T*>(first), static_cast<std::size_t>(count)};
}

/// The pattern of a matrix, for queued work. It must be well formed, with rising indices.
struct Rows {
  explicit Rows(const Matrix& matrix);

  [[nodiscard]] std::uint64_t fingerprint() const;

  std::span<const int> offsets;
  std::span<const int> indices;
};

std::uint64_t fingerprint(std::span<const std::byte> bytes);

}  // namespace lacuna::simulator
