// Products and triangular solves with a vector: prepared once, and then each one call that does not wait.
#include "core/fail.hpp"
#include "sparse/gpu/nvidia/session.hpp"

namespace lacuna::detail {
namespace {

/// The default algorithm for compressed rows adds with atomics, so its bits vary. The only algorithm for blocks is
/// repeatable. With one column there is nothing to add, and the second algorithm is reported to fail there.
cusparseSpMVAlg_t repeatable_algorithm(const MatrixView& a) {
  if (a.block > 1) return CUSPARSE_SPMV_ALG_DEFAULT;
  return a.pattern.columns == 1 ? CUSPARSE_SPMV_CSR_ALG1 : CUSPARSE_SPMV_CSR_ALG2;
}

/// Older versions have no product for blocks, and their repeatable one is wrong for a single row.
void require_recent_version(const Session& session, const MatrixView& a) {
  constexpr int first_version = 12603;
  if (a.block == 1 && (a.pattern.rows > 1 || a.pattern.columns == 1)) return;
  int version = 0;
  session.check(session.api().cusparseGetVersion(session.handle(), &version), "give its version");
  if (version >= first_version) return;
  fail<DeviceError>("multiplying by a matrix of {} needs the cuSPARSE of CUDA 13.0 Update 1 or later; install that{}",
                    a.block > 1 ? "blocks" : "one row", a.block > 1 ? ", or use with_block_size(1)" : "");
}

class Product final : public VectorProduct {
 public:
  Product(const Session& session, const MatrixView& a, const void* x, void* y)
      : session_(session),
        type_(a.type),
        algorithm_(repeatable_algorithm(a)),
        a_(session.describe(a)),
        x_(session.describe(x, a.pattern.columns * a.block, a.type)),
        y_(session.describe(y, a.rows(), a.type)) {
    std::size_t bytes = 0;
    call(session.api().cusparseSpMV_bufferSize, &bytes);
    workspace_ = session.workspace(bytes, "a product");
    if (a.block == 1) call(session.api().cusparseSpMV_preprocess, workspace_.data());
  }

  void apply(void* values, const void* x, void* y) override {
    const Gpu::Lock gpu_lock(session_.gpu());
    const CusparseLibrary& api = session_.api();
    session_.check(api.cusparseSpMatSetValues(a_.get(), values), action);
    session_.check(api.cusparseDnVecSetValues(x_.get(), const_cast<void*>(x)), action);
    session_.check(api.cusparseDnVecSetValues(y_.get(), y), action);
    call(api.cusparseSpMV, workspace_.data());
  }

 private:
  static constexpr std::string_view action = "multiply a matrix by a vector";

  /// With a beta of zero, y is not read.
  template <class Function, class Last>
  void call(Function function, Last last) const {
    session_.check(function(session_.handle(), CUSPARSE_OPERATION_NON_TRANSPOSE, Coefficient(1, type_).get(), a_.get(),
                            x_.get(), Coefficient(0, type_).get(), y_.get(), data_type(type_), algorithm_, last),
                   action);
  }

  const Session& session_;
  ScalarType type_;
  cusparseSpMVAlg_t algorithm_;
  Owned<cusparseSpMatDescr_t> a_;
  Owned<cusparseDnVecDescr_t> x_;
  Owned<cusparseDnVecDescr_t> y_;
  GpuBuffer<std::byte> workspace_;
};

class Solve final : public TriangularSolve {
 public:
  Solve(const Session& session, const MatrixView& upper, Side side, const double* b, double* x)
      : session_(session),
        operation_(side == Side::plain ? CUSPARSE_OPERATION_NON_TRANSPOSE : CUSPARSE_OPERATION_TRANSPOSE),
        solution_(x, upper.rows()),
        upper_(session.describe(upper)),
        b_(session.describe(b, upper.rows(), ScalarType::f64)),
        x_(session.describe(x, upper.rows(), ScalarType::f64)),
        analysis_(session.make(session.api().cusparseSpSV_createDescr, session.api().cusparseSpSV_destroyDescr)) {
    set(CUSPARSE_SPMAT_FILL_MODE, CUSPARSE_FILL_MODE_UPPER);
    set(CUSPARSE_SPMAT_DIAG_TYPE, CUSPARSE_DIAG_TYPE_UNIT);
    std::size_t bytes = 0;
    call(session.api().cusparseSpSV_bufferSize, &bytes);
    workspace_ = session.workspace(bytes, "the factor on the card");
    call(session.api().cusparseSpSV_analysis, workspace_.data());
  }

  /// cuSPARSE does not promise to ignore what is in x, where an earlier solve may have left NaN.
  void apply() override {
    const Gpu::Lock gpu_lock(session_.gpu());
    session_.gpu().zero(solution_.data(), solution_.size_bytes());
    call(session_.api().cusparseSpSV_solve);
  }

 private:
  static constexpr std::string_view action = "solve with a triangular factor";

  template <class Value>
  void set(cusparseSpMatAttribute_t attribute, Value value) const {
    session_.check(session_.api().cusparseSpMatSetAttribute(upper_.get(), attribute, &value, sizeof(value)), action);
  }

  template <class Function, class... Last>
  void call(Function function, Last... last) const {
    const double one = 1;
    session_.check(function(session_.handle(), operation_, &one, upper_.get(), b_.get(), x_.get(), CUDA_R_64F,
                            CUSPARSE_SPSV_ALG_DEFAULT, analysis_.get(), last...),
                   action);
  }

  const Session& session_;
  cusparseOperation_t operation_;
  std::span<double> solution_;
  Owned<cusparseSpMatDescr_t> upper_;
  Owned<cusparseDnVecDescr_t> b_;
  Owned<cusparseDnVecDescr_t> x_;
  GpuBuffer<std::byte> workspace_;  // holds the analysis, so must outlive it
  Owned<cusparseSpSVDescr_t> analysis_;
};

}  // namespace

std::unique_ptr<VectorProduct> Session::prepare_product(const MatrixView& a, const void* x, void* y) {
  const Gpu::Lock gpu_lock(gpu());
  require_recent_version(*this, a);
  return std::make_unique<Product>(*this, a, x, y);
}

std::unique_ptr<TriangularSolve> Session::prepare_solve(const MatrixView& upper, Side side, const double* b,
                                                        double* x) {
  const Gpu::Lock gpu_lock(gpu());
  return std::make_unique<Solve>(*this, upper, side, b, x);
}

}  // namespace lacuna::detail
