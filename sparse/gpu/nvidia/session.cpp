#include "sparse/gpu/nvidia/session.hpp"

#include "core/fail.hpp"

namespace lacuna::detail {

std::unique_ptr<Cusparse> Cusparse::open(const ContextState& context) { return std::make_unique<Session>(context); }

Session::Session(const ContextState& context) : context_(context) {
  const Gpu::Lock gpu_lock(gpu());
  auto* const stream = static_cast<cudaStream_t>(gpu().stream_handle());
  check(api_.cusparseCreate(&handle_), "start");
  const cusparseStatus_t status = api_.cusparseSetStream(handle_, stream);
  if (status != CUSPARSE_STATUS_SUCCESS) api_.cusparseDestroy(handle_);
  check(status, "use the context's stream");
}

Session::~Session() {
  try {
    const Gpu::Lock gpu_lock(gpu());
    api_.cusparseDestroy(handle_);
  } catch (const Error&) {
    return;  // the CUDA context is gone, and what the handle held there with it
  }
}

void Session::check(cusparseStatus_t status, std::string_view action) const {
  if (status == CUSPARSE_STATUS_SUCCESS) return;
  const std::string message = fmt::format("cuSPARSE failed to {}: {} ({})", action, api_.cusparseGetErrorString(status),
                                          api_.cusparseGetErrorName(status));
  if (status == CUSPARSE_STATUS_ALLOC_FAILED || status == CUSPARSE_STATUS_INSUFFICIENT_RESOURCES) {
    throw MemoryError(message);
  }
  throw DeviceError(message);
}

Owned<cusparseSpMatDescr_t> Session::describe(const MatrixView& a) const {
  const PatternView& pattern = a.pattern;
  auto* const offsets = const_cast<int*>(pattern.offsets);
  auto* const indices = const_cast<int*>(pattern.indices);
  if (a.block == 1) {
    return make(api_.cusparseCreateCsr, api_.cusparseDestroySpMat, pattern.rows, pattern.columns, pattern.size, offsets,
                indices, a.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, data_type(a.type));
  }
  return make(api_.cusparseCreateBsr, api_.cusparseDestroySpMat, pattern.rows, pattern.columns, pattern.size, a.block,
              a.block, offsets, indices, a.values, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
              data_type(a.type), CUSPARSE_ORDER_COL);
}

Owned<cusparseDnVecDescr_t> Session::describe(const void* vector, int size, ScalarType type) const {
  return make(api_.cusparseCreateDnVec, api_.cusparseDestroyDnVec, size, const_cast<void*>(vector), data_type(type));
}

}  // namespace lacuna::detail
