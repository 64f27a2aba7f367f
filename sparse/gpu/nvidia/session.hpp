// What the files that call cuSPARSE share.
#pragma once

#include <functional>

#include "sparse/gpu/cusparse.hpp"
#include "sparse/gpu/nvidia/library.hpp"

namespace lacuna::detail {

/// A descriptor, which lives on the host and needs no CUDA context to be destroyed.
template <class Pointer>
using Owned = std::unique_ptr<std::remove_pointer_t<Pointer>, std::function<void(Pointer)>>;

/// A scalar argument, which cuSPARSE reads from the host as the type that it computes in.
class Coefficient {
 public:
  Coefficient(double value, ScalarType type) : narrow_(static_cast<float>(value)), wide_(value), type_(type) {}

  [[nodiscard]] const void* get() const {
    return type_ == ScalarType::f32 ? static_cast<const void*>(&narrow_) : &wide_;
  }

 private:
  float narrow_;
  double wide_;
  ScalarType type_;
};

inline cudaDataType data_type(ScalarType type) { return type == ScalarType::f32 ? CUDA_R_32F : CUDA_R_64F; }

/// A handle that queues its work on a context's stream. It is used only under a Gpu::Lock, which makes the CUDA context
/// current and keeps other threads out.
class Session final : public Cusparse {
 public:
  explicit Session(const ContextState& context);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override;

  std::unique_ptr<VectorProduct> prepare_product(const MatrixView& a, const void* x, void* y) override;
  std::unique_ptr<TriangularSolve> prepare_solve(const MatrixView& upper, Side side, const double* b,
                                                 double* x) override;
  Compressed add(const MatrixView& a, const MatrixView& b, double sign) override;
  Compressed multiply(const MatrixView& a, const MatrixView& b) override;
  Compressed transpose(const PatternView& pattern, const int* labels, int* moved_labels) override;

  [[nodiscard]] const ContextState& context() const { return context_; }
  [[nodiscard]] Gpu& gpu() const { return *context_.gpu(); }
  [[nodiscard]] const CusparseLibrary& api() const { return api_; }
  [[nodiscard]] cusparseHandle_t handle() const { return handle_; }

  /// Throws DeviceError, or MemoryError, unless the status is success. `action` completes "cuSPARSE failed to".
  void check(cusparseStatus_t status, std::string_view action) const;

  /// Calls `create(&descriptor, arguments...)`.
  template <class Pointer, class... Parameters, class Destroy>
  Owned<Pointer> make(cusparseStatus_t (*create)(Pointer*, Parameters...), Destroy destroy,
                      std::type_identity_t<Parameters>... arguments) const {
    Pointer made = nullptr;
    check(create(&made, arguments...), "make a descriptor");
    return {made, destroy};
  }
  [[nodiscard]] Owned<cusparseSpMatDescr_t> describe(const MatrixView& a) const;
  [[nodiscard]] Owned<cusparseDnVecDescr_t> describe(const void* vector, int size, ScalarType type) const;

  /// The buffer is never null, since some functions take a null workspace as a request for its size.
  [[nodiscard]] GpuBuffer<std::byte> workspace(std::size_t bytes, std::string_view purpose) const {
    return {context_, std::max<std::int64_t>(bytes, 1), purpose};
  }

 private:
  const ContextState& context_;
  CusparseLibrary api_;
  cusparseHandle_t handle_ = nullptr;
};

}  // namespace lacuna::detail
