// The public face of the direct solvers: checks each call's arguments and converts them to `double`.
#include "core/other_threads.hpp"
#include "core/platform/floating_point.hpp"
#include "core/unrecorded_origins.hpp"
#include "solvers/direct/direct_state.hpp"
#include "solvers/direct/fixed_unknowns.hpp"
#include "solvers/singular/fallback.hpp"
#include "sparse/array_columns.hpp"
#include "sparse/gpu/transfer.hpp"
#include "sparse/matrix_state.hpp"

namespace lacuna {

using namespace detail;

namespace {

DirectState& on_host(const std::unique_ptr<DirectState>& state) {
  require_host("using a DirectSolver");
  if (!state) fail("a DirectSolver was used after it was moved from");
  state->context()->require_alive("a DirectSolver");
  return *state;
}

/// All of a solver's arithmetic goes through here. The ordering libraries and the lists of an analysis allocate outside
/// the context's budget.
template <class Work>
auto as_guest(const Work& work) {
  const DefaultFloatingPoint mode;
  try {
    return work();
  } catch (const std::bad_alloc&) {
    fail<MemoryError>("a DirectSolver needs more memory than the system has to give");
  }
}

/// Drops the factor, and returns the matrix that is to replace it. `fixed` may be null.
template <class T>
SparseMatrix<T> accept(DirectState& state, const SparseMatrix<T>& matrix, FixedUnknowns<T>* fixed) {
  state.forget_factor();
  const MatrixState<T>& a = state_of(matrix);
  require_same_context(*state.context(), *a.context(), "a solver and a matrix");
  if (a.rows() != a.columns()) fail("cannot factorize {}, which is not square", a.describe());
  state.size = a.rows();
  return fixed != nullptr ? as_guest([&] { return fixed->take_from(matrix); }) : matrix;
}

/// Throws unless the solver has a factor, and that factor takes vectors of this many numbers.
template <class T>
void require_right_hand_side(const DirectSolver<T>& solver, std::int64_t numbers) {
  const DirectState& state = *Internals::of(solver);
  if (!SingularFallback<T>::is_in_use(solver)) (void)state.factor();
  if (numbers != state.size)
    fail("a right-hand side of {0} numbers does not match a {1} x {1} matrix", numbers, state.size);
}

void require_no_values(std::int64_t count) {
  if (count > 0) fail("{} fixed values were given, but DirectOptions::fixed lists no unknown", count);
}

void solve_in_double(const Factor& factor, Side side, Columns<const double> b, Columns<double> x) {
  factor.solve(side, b, x);
}

void solve_in_double(const Factor& factor, Side side, Columns<const float> b, Columns<float> x) {
  Buffer<double> wide(factor.matrix.a.context->memory(), 2 * b.rows * b.count, "a solve");
  const Columns<double> wide_b{wide.data(), b.rows, b.count};
  const Columns<double> wide_x{wide_b[b.count], b.rows, b.count};
  for (std::int64_t k = 0; k < b.count; ++k) std::copy_n(b[k], b.rows, wide_b[k]);
  factor.solve(side, {wide_b.data, b.rows, b.count}, wide_x);
  for (std::int64_t k = 0; k < b.count; ++k) {
    double most = 0;
    for (std::int64_t i = 0; i < b.rows; ++i) most = std::max(most, std::abs(wide_x[k][i]));
    require_in_range_of_float(most);
    std::copy_n(wide_x[k], b.rows, x[k]);
  }
}

/// Solves with one factor, whatever happens to its solver.
template <class T>
struct ArraySolve {
  ArrayHandle operator()(const ArrayHandle& b) const {
    const ScopedTimer timer(*timeline, MatrixWork::direct_solve);
    const int rows = factor->matrix.a.rows();
    ArrayMapping<T> mapping(factor->matrix.a.context, b, rows, rows);
    return as_guest([&] {
      if (on_gpu) return mapping.on_gpu([&](const T* in, T* out) { on_gpu->solve(side, in, out); });
      return mapping.on_host([&](Columns<const T> in, Columns<T> out) { solve_in_double(*factor, side, in, out); });
    });
  }

  void let_tape_hold_factor(std::int64_t factor_bytes) {
    const std::int64_t on_host = factor_bytes + factor->matrix.a.size() * sizeof(double);
    const std::int64_t bytes =
        on_gpu ? on_host + on_host * 3 / 2 : on_host;  // the GPU's copy has an index for each number
    factor = held_by_tape(factor, "the factor of " + factor->matrix.a.describe(), bytes);
  }

  std::shared_ptr<const Factor> factor;
  std::shared_ptr<const GpuFactor> on_gpu;
  Side side;
  Timeline* timeline;  ///< for the solves of derivatives
};

}  // namespace

template <Real T>
DirectSolver<T>::DirectSolver(Context& context, const DirectOptions& options)
    : state_(std::make_unique<DirectState>(Internals::of(context), options, accuracy_of<T>)),
      singular_(options.allow_singular ? std::make_shared<SingularFallback<T>>(options) : nullptr),
      fixed_(options.fixed.empty() ? nullptr : std::make_unique<FixedUnknowns<T>>(options.fixed)) {}

template <Real T>
DirectSolver<T>::DirectSolver(DirectSolver&& other) noexcept = default;

template <Real T>
DirectSolver<T>& DirectSolver<T>::operator=(DirectSolver&& other) noexcept = default;

template <Real T>
DirectSolver<T>::~DirectSolver() = default;

template <Real T>
AnalysisReport DirectSolver<T>::analyze(const SparseMatrix<T>& a) {
  DirectState& state = on_host(state_);
  if (singular_) singular_->forget();
  const SparseMatrix<T> held = accept(state, a, fixed_.get());
  return as_guest([&] { return state.analyze(state.plain_copy.of(state_of(held).host())); });
}

template <Real T>
FactorReport DirectSolver<T>::factorize(const SparseMatrix<T>& a) {
  DirectState& state = on_host(state_);
  if (singular_) singular_->forget();
  const SparseMatrix<T> held = accept(state, a, fixed_.get());
  FactorReport report = as_guest([&] { return state.factorize(state.plain_copy.of(state_of(held).host())); });
  if (singular_) report = singular_->review(held, std::move(report));
  state.preparation.renew(*state.context());
  state.factor_bytes = report.stored_entries * (report.mixed_precision ? sizeof(float) : sizeof(T));
  // The back end's own figure also counts its indices and workspaces, but no delayed pivots.
  if (report.ok() && report.nullity == 0)
    state.factor_bytes = std::max(state.factor_bytes, state.factor().backend->bytes());
  note_operand(a);
  if (const auto varying = Varying<T>::of(a)) {
    state.source = *varying;
    if (varying->token->has_gradient())
      ReportedNumbers::note(report.log_determinant, "the log_determinant of a report, which has no derivative");
  }
  return report;
}

template <Real T>
FactorReport DirectSolver<T>::compute(const SparseMatrix<T>& a) {
  on_host(state_).forget_analysis();
  return factorize(a);
}

template <Real T>
void DirectSolver<T>::solve_columns(Side side, Columns<const T> b, const Columns<const T>* values, Columns<T> x) const {
  const DirectState& state = on_host(state_);
  const ScopedTimer timer(state.timeline(), MatrixWork::direct_solve, state.factor_bytes * b.count);
  require_right_hand_side(*this, b.rows);
  Eigen::MatrixX<T> lifted;
  if (fixed_) {
    lifted = as_guest([&] { return fixed_->right_hand_side(b, values); });
    b = {lifted.data(), b.rows, b.count};
  } else if (values != nullptr) {
    require_no_values(values->rows * values->count);
  }
  if (SingularFallback<T>::is_in_use(*this)) return singular_->solve(state, side, b, x);
  state.preparation.use("a DirectSolver");
  if (const auto* const a = std::get_if<Varying<T>>(&state.source)) note_host_value(*state.context(), {a->token});
  as_guest([&] {
    const std::shared_ptr<const GpuFactor> on_gpu = state.gpu_factor();
    if (!on_gpu) return solve_in_double(state.factor(), side, b, x);
    map_columns_on_gpu(*state.context(), b, x, [&](const T* in, T* out) { on_gpu->solve(side, in, out); });
  });
}

template <Real T>
ArrayHandle DirectSolver<T>::solve_array(Side side, const ArrayHandle& load, const ArrayHandle* values) const {
  const DirectState& state = on_host(state_);
  const ScopedTimer timer(state.timeline(), MatrixWork::direct_solve, state.factor_bytes + load.size());
  ArrayHandle b = load.packed();
  require_right_hand_side(*this, vectors_in(b, state.size).length);
  if (fixed_) {
    b = as_guest([&] { return fixed_->right_hand_side(b, values); });
  } else if (values != nullptr) {
    require_no_values(values->size());
  }
  if (SingularFallback<T>::is_in_use(*this)) return singular_->solve(state, side, b);
  state.preparation.use("a DirectSolver");
  ArraySolve<T> solve{state.shared_factor(), as_guest([&] { return state.gpu_factor(); }), side, &state.timeline()};
  const ArrayHandle x = solve(b);
  if (!is_observed(*state.context())) return x;
  solve.let_tape_hold_factor(state.factor_bytes);
  const auto* const a = std::get_if<Varying<T>>(&state.source);
  Partial by_matrix = a != nullptr ? a->in_product(-1, side, x) : Partial{};
  if (fixed_) by_matrix = fixed_->in_free_rows(by_matrix, x);
  note_solution("a direct solve", x, {{b.shared()}, std::move(by_matrix)},
                {{}, solve, ArraySolve<T>{solve.factor, solve.on_gpu, other_side(side), solve.timeline}});
  return x;
}

template class DirectSolver<float>;
template class DirectSolver<double>;

}  // namespace lacuna
