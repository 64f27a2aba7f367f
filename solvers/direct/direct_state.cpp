#include "solvers/direct/direct_state.hpp"

#include <numbers>

#include "sparse/algebra/convert.hpp"

namespace lacuna::detail {
namespace {

#ifdef LACUNA_SUITESPARSE
constexpr bool has_suitesparse = true;
#else
constexpr bool has_suitesparse = false;
#endif

void require_valid(const DirectOptions& options) {
  if (!(options.pivot_threshold > 0 && options.pivot_threshold <= 0.5)) {
    fail("pivot_threshold is {}; it must be above 0 and at most 0.5", options.pivot_threshold);
  }
  if (options.max_refinements < 0) fail("max_refinements is {}; it cannot be negative", options.max_refinements);
  if (!options.permutation.empty() && options.ordering != Ordering::given) {
    fail("a permutation is used only with Ordering::given; set that too");
  }
  if (options.backend == DirectBackend::suitesparse && !has_suitesparse) {
    fail("this build has no SuiteSparse back end; configure Lacuna with -DLACUNA_SUITESPARSE=ON");
  }
  if (options.mixed_precision && options.backend != DirectBackend::native) {
    fail("mixed_precision needs the native back end");
  }
}

FactorReport failure(Status status, int column) {
  const std::string place = column < 0 ? "" : fmt::format(" at column {}", column);
  switch (status) {
    case Status::not_positive_definite:
      return {status, fmt::format("the matrix is not positive definite{}; use LDLT", place), column};
    case Status::singular: return {status, fmt::format("the matrix is singular to working precision{}", place), column};
    case Status::unstable:
      return {status, fmt::format("LDLT broke down{} because this back end cannot pivot; use the native one", place),
              column};
    default: bug("a back end returned an unknown status");
  }
}

double largest_of(const std::vector<double>& scales) { return scales.empty() ? 0 : std::ranges::max(scales); }

double log_of_product(const std::vector<double>& powers_of_two) {
  std::int64_t exponent = 0;
  for (const double power : powers_of_two) exponent += power == 1 ? 0 : std::ilogb(power);
  return static_cast<double>(exponent) * std::numbers::ln2;
}

}  // namespace

DirectState::DirectState(std::shared_ptr<ContextState> context, DirectOptions options, Accuracy accuracy)
    : context_(std::move(context)), options_(std::move(options)), accuracy_(accuracy) {
  require_valid(options_);
}

void DirectState::forget_factor() {
  gpu_factor_.reset();
  factor_.reset();
  failure_.clear();
  source = {};
}

void DirectState::forget_analysis() {
  backend_.reset();
  symbolic_.reset();
}

void DirectState::make_backend(bool in_float) {
  backend_.reset();
  is_mixed_ = in_float && !is_float();
  const BackendSetup setup{context_, symbolic_, options_.method, options_.pivot_threshold};
  if (options_.backend == DirectBackend::native) {
    backend_ = in_float ? make_native_backend<float>(setup) : make_native_backend<double>(setup);
  } else if (options_.backend == DirectBackend::eigen) {
    backend_ = make_eigen_backend(setup);
  } else if constexpr (has_suitesparse) {
    backend_ = make_suitesparse_backend(setup);
  }
}

AnalysisReport DirectState::analyze(const Csr<double>& a) {
  forget_analysis();
  symbolic_ = std::make_shared<Symbolic>(analyze_symbolically(a, options_));
  make_backend(is_float() || options_.mixed_precision);
  return {.ordering = symbolic_->ordering,
          .factor_entries = is_symmetric_method() ? symbolic_->entries : 2 * symbolic_->entries - a.rows(),
          .bytes = is_mixed_ ? backend_->bytes_in_double() : backend_->bytes(),
          .flops = is_symmetric_method() ? symbolic_->flops : 2 * symbolic_->flops,
          .mixed_precision_bytes = is_mixed_ ? backend_->bytes() : 0};
}

FactorReport DirectState::factorize(const Csr<double>& a) {
  const bool has_shape = backend_ && symbolic_->size() == a.rows();
  const std::optional<Csr<double>> fitted = has_shape ? on_pattern(a, symbolic_->pattern) : std::nullopt;
  if (!fitted) analyze(a);
  if (backend_.use_count() > 1) make_backend(is_float() || is_mixed_);  // a tape has kept the last factor
  FactorReport report = screen_and_factorize(fitted ? *fitted : a);
  report.reused_analysis = fitted.has_value();
  failure_ = report.message;
  return report;
}

ScaledMatrix DirectState::scale(const Csr<double>& a) const {
  if (options_.method == Factorization::llt) return scale_by_diagonal(a);
  ScaledMatrix matrix = equilibrate(a, is_symmetric_method());
  if (is_symmetric_method() || !matrix.has_weak_diagonal()) return matrix;
  return scale_by_matching(a, false).value_or(std::move(matrix));
}

FactorReport DirectState::screen_and_factorize(const Csr<double>& a) {
  const ScaledMatrix matrix = scale(a);
  const RowSums row_sums = largest_row_sums(matrix, Side::plain);
  if (auto fault = std::isfinite(row_sums.plain) ? std::nullopt : check_finite(a)) return *std::move(fault);
  if (auto fault = is_symmetric_method() ? check_symmetric(matrix, accuracy_.epsilon, "LU") : std::nullopt) {
    return *std::move(fault);
  }

  FactorReport report = try_factorize(matrix, row_sums);
  if (!report.ok() && is_mixed_) {
    make_backend(false);
    report = try_factorize(matrix, row_sums);
  }
  // A matrix can look singular only because equilibration did not undo its scaling.
  if (report.status != Status::singular || options_.method == Factorization::llt) return report;
  const std::optional<ScaledMatrix> rescaled = scale_by_matching(a, is_symmetric_method());
  if (!rescaled || (rescaled->row_scale == matrix.row_scale && rescaled->column_scale == matrix.column_scale))
    return report;
  const FactorReport second = try_factorize(*rescaled, largest_row_sums(*rescaled, Side::plain));
  return second.ok() ? second : report;
}

FactorReport DirectState::try_factorize(const ScaledMatrix& matrix, RowSums row_sums) {
  const Pivots pivots = backend_->factorize(matrix);
  if (pivots.status != Status::ok) return failure(pivots.status, pivots.column);

  const RowSums column_sums = is_symmetric_method() ? row_sums : largest_row_sums(matrix, Side::transposed);
  auto factor = std::make_shared<Factor>(Factor{matrix,
                                                {row_sums, column_sums},
                                                {largest_of(matrix.column_scale), largest_of(matrix.row_scale)},
                                                backend_,
                                                accuracy_,
                                                options_.max_refinements});
  // A float factor that refines slowly is better replaced than relied on.
  const double most_left = is_mixed_ ? 0.02 : 0.25;
  const bool is_suspect = is_mixed_ || pivots.smallest < accuracy_.safe_pivot(matrix.a.rows());
  if (const auto column = is_suspect ? factor->find_dependent_column(most_left) : std::nullopt) {
    return failure(Status::singular, *column);
  }
  factor_ = std::move(factor);
  return {.inertia = is_symmetric_method() ? Inertia{matrix.a.rows() - pivots.negative, pivots.negative} : Inertia{},
          .log_determinant =
              pivots.log_determinant - log_of_product(matrix.row_scale) - log_of_product(matrix.column_scale),
          .determinant_sign = pivots.sign,
          .stored_entries = pivots.stored_entries,
          .mixed_precision = is_mixed_};
}

const std::shared_ptr<const Factor>& DirectState::shared_factor() const {
  if (factor_) return factor_;
  if (!failure_.empty()) fail<NumericalError>("cannot solve, because the factorization failed: {}", failure_);
  fail("cannot solve without a factor; call compute or factorize first");
}

std::shared_ptr<const GpuFactor> DirectState::gpu_factor() const {
  if (!context_->gpu()) return nullptr;
  const auto copy_to_gpu = [&] {
    const std::optional<Triangles> triangles = factor().backend->triangles();
    return triangles ? std::make_shared<const GpuFactor>(factor(), *triangles) : nullptr;
  };
  return gpu_factor_.get(copy_to_gpu);
}

}  // namespace lacuna::detail
