// The operations of cuSPARSE whose result is a sparse matrix.
#include <climits>

#include "core/fail.hpp"
#include "sparse/gpu/gpu_csr.hpp"
#include "sparse/gpu/nvidia/session.hpp"

namespace lacuna::detail {
namespace {

/// A result whose size is not known yet.
Compressed with_rows(const ContextState& context, int rows) {
  return {{context, std::int64_t{rows} + 1, "a matrix", Contents::zeros}};
}

void make_room(const ContextState& context, Compressed& result, std::int64_t size, ScalarType type) {
  require_fit_for_gpu(size);
  result.indices = {context, size, "a matrix"};
  result.values = {context, size * size_of(type), "a matrix"};
}

/// The generic API has no sum, so there is a pair of functions for each type.
template <class T, class Measure, class Compute>
Compressed add_as(const Session& session, const MatrixView& a, const MatrixView& b, T sign, Measure measure,
                  Compute compute) {
  constexpr std::string_view action = "add two matrices";
  const CusparseLibrary& api = session.api();
  const auto general = session.make(api.cusparseCreateMatDescr, api.cusparseDestroyMatDescr);
  const PatternView& p = a.pattern;
  const PatternView& q = b.pattern;
  Compressed sum = with_rows(session.context(), p.rows);
  const auto call = [&](auto function, auto last) {
    const T one = 1;
    session.check(function(session.handle(), p.rows, p.columns, &one, general.get(), p.size, a.numbers<T>(), p.offsets,
                           p.indices, &sign, general.get(), q.size, b.numbers<T>(), q.offsets, q.indices, general.get(),
                           reinterpret_cast<T*>(sum.values.data()), sum.offsets.data(), sum.indices.data(), last),
                  action);
  };

  std::size_t bytes = 0;
  call(measure, &bytes);
  const GpuBuffer<std::byte> workspace = session.workspace(bytes, "a sum");
  int size = 0;
  session.check(api.cusparseXcsrgeam2Nnz(session.handle(), p.rows, p.columns, general.get(), p.size, p.offsets,
                                         p.indices, general.get(), q.size, q.offsets, q.indices, general.get(),
                                         sum.offsets.data(), &size, workspace.data()),
                action);
  make_room(session.context(), sum, size, a.type);
  call(compute, workspace.data());
  return sum;
}

/// Both algorithms give sorted rows, and the same bits on every run.
Compressed multiply_by(const Session& session, const MatrixView& a, const MatrixView& b,
                       cusparseSpGEMMAlg_t algorithm) {
  constexpr std::string_view action = "multiply two matrices";
  constexpr std::string_view purpose = "a product";
  const CusparseLibrary& api = session.api();
  Compressed product = with_rows(session.context(), a.pattern.rows);
  const auto left = session.describe(a);
  const auto right = session.describe(b);
  const auto result =
      session.describe({{a.pattern.rows, b.pattern.columns, 0, product.offsets.data(), nullptr}, 1, a.type, nullptr});
  const auto job = session.make(api.cusparseSpGEMM_createDescr, api.cusparseSpGEMM_destroyDescr);
  const auto call = [&](auto function, auto... last) {
    session.check(function(session.handle(), CUSPARSE_OPERATION_NON_TRANSPOSE, CUSPARSE_OPERATION_NON_TRANSPOSE,
                           Coefficient(1, a.type).get(), left.get(), right.get(), Coefficient(0, a.type).get(),
                           result.get(), data_type(a.type), algorithm, job.get(), last...),
                  action);
  };

  std::size_t plan_bytes = 0;
  call(api.cusparseSpGEMM_workEstimation, &plan_bytes, nullptr);
  const GpuBuffer<std::byte> plan = session.workspace(plan_bytes, purpose);
  call(api.cusparseSpGEMM_workEstimation, &plan_bytes, plan.data());

  std::size_t work_bytes = 0;
  if (algorithm == CUSPARSE_SPGEMM_ALG3) {
    constexpr float share_at_once = 0.2F;
    std::size_t bytes = 0;
    call(api.cusparseSpGEMM_estimateMemory, share_at_once, &bytes, nullptr, nullptr);
    call(api.cusparseSpGEMM_estimateMemory, share_at_once, &bytes, session.workspace(bytes, purpose).data(),
         &work_bytes);
  } else {
    call(api.cusparseSpGEMM_compute, &work_bytes, nullptr);
  }
  const GpuBuffer<std::byte> work = session.workspace(work_bytes, purpose);
  call(api.cusparseSpGEMM_compute, &work_bytes, work.data());

  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t size = 0;
  session.check(api.cusparseSpMatGetSize(result.get(), &rows, &columns, &size), action);
  if (size == 0) return with_rows(session.context(), a.pattern.rows);
  make_room(session.context(), product, size, a.type);
  session.check(
      api.cusparseCsrSetPointers(result.get(), product.offsets.data(), product.indices.data(), product.values.data()),
      action);
  call(api.cusparseSpGEMM_copy);
  return product;
}

}  // namespace

Compressed Session::add(const MatrixView& a, const MatrixView& b, double sign) {
  if (const std::int64_t most = std::int64_t{a.pattern.size} + b.pattern.size; most > INT_MAX) {
    fail("two matrices with {} entries in all are too large to add on a GPU, which counts up to 2^31 - 1", most);
  }
  const Gpu::Lock gpu_lock(gpu());
  if (a.type == ScalarType::f32) {
    return add_as(*this, a, b, static_cast<float>(sign), api_.cusparseScsrgeam2_bufferSizeExt, api_.cusparseScsrgeam2);
  }
  return add_as(*this, a, b, sign, api_.cusparseDcsrgeam2_bufferSizeExt, api_.cusparseDcsrgeam2);
}

/// The fastest algorithm keeps every term of the product at once. The other works through them in parts.
Compressed Session::multiply(const MatrixView& a, const MatrixView& b) {
  const Gpu::Lock gpu_lock(gpu());
  try {
    return multiply_by(*this, a, b, CUSPARSE_SPGEMM_ALG1);
  } catch (const MemoryError&) {
    return multiply_by(*this, a, b, CUSPARSE_SPGEMM_ALG3);
  }
}

/// The labels pass for `float`, as they are only moved.
Compressed Session::transpose(const PatternView& pattern, const int* labels, int* moved_labels) {
  const Gpu::Lock gpu_lock(gpu());
  Compressed result = with_rows(context_, pattern.columns);
  result.indices = {context_, pattern.size, "a matrix"};
  const auto call = [&](auto function, auto last) {
    check(function(handle_, pattern.rows, pattern.columns, pattern.size, labels, pattern.offsets, pattern.indices,
                   moved_labels, result.offsets.data(), result.indices.data(), CUDA_R_32F, CUSPARSE_ACTION_NUMERIC,
                   CUSPARSE_INDEX_BASE_ZERO, CUSPARSE_CSR2CSC_ALG1, last),
          "transpose a matrix");
  };
  std::size_t bytes = 0;
  call(api_.cusparseCsr2cscEx2_bufferSize, &bytes);
  call(api_.cusparseCsr2cscEx2, workspace(bytes, "a transpose").data());
  return result;
}

}  // namespace lacuna::detail
