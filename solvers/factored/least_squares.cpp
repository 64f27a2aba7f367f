#include <lacuna/solvers/least_squares.hpp>

#include "core/other_threads.hpp"
#include "core/preparation.hpp"
#include "solvers/factored/augmented_system.hpp"
#include "solvers/factored/host_arrays.hpp"
#include "sparse/algebra/algebra.hpp"
#include "sparse/matrix_state.hpp"
#include "sparse/rules.hpp"

namespace lacuna {

using namespace detail;

template <class T>
struct detail::LeastSquaresState {
  using Half = AugmentedSystem::Half;

  /// The half of the system that has an entry for each row of A, and the half with one for each column.
  [[nodiscard]] Half rows() const { return is_wide ? Half::lower : Half::upper; }
  [[nodiscard]] Half columns() const { return is_wide ? Half::upper : Half::lower; }

  std::shared_ptr<ContextState> context;
  std::shared_ptr<const AugmentedSystem> system{};
  bool is_wide = false;
  std::string failure{};
  std::optional<Varying<T>> source{};
  Preparation preparation{};
};

namespace {

using Half = AugmentedSystem::Half;

template <class T>
LeastSquaresState<T>& usable(const std::unique_ptr<LeastSquaresState<T>>& state) {
  require_host("using a LeastSquaresSolver");
  if (!state) fail("a LeastSquaresSolver was used after it was moved from");
  state->context->require_alive("a LeastSquaresSolver");
  return *state;
}

template <class T>
const LeastSquaresState<T>& computed(const std::unique_ptr<LeastSquaresState<T>>& state) {
  if (usable(state).system) return *state;
  if (!state->failure.empty()) fail<NumericalError>("cannot solve, because compute failed: {}", state->failure);
  fail("cannot solve without a matrix; call compute first");
}

template <class T>
void require_one_for_each_row(const LeastSquaresState<T>& state, std::int64_t numbers) {
  if (numbers == state.system->size(state.rows())) return;
  fail("a right-hand side of {} numbers does not match a {} x {} matrix", numbers, state.system->size(state.rows()),
       state.system->size(state.columns()));
}

HostMap block_of_inverse(std::shared_ptr<const AugmentedSystem> system, Half given, Half wanted) {
  return [system = std::move(system), given, wanted](Columns<const double> right, Columns<double> solution) {
    compute_for("a LeastSquaresSolver", [&] { system->solve(given, right, wanted, solution); });
  };
}

template <class T>
LeastSquaresReport factorize_into(LeastSquaresState<T>& state, const Csr<double>& a) {
  constexpr double least_singular_value = std::same_as<T, float> ? 0x1p-21 : 0x1p-42;
  if (const auto fault = check_finite(a)) return {fault->status, fault->message};
  state.is_wide = a.columns() > a.rows();
  auto system = std::make_shared<const AugmentedSystem>(state.is_wide ? transpose(a) : a, least_singular_value);
  if (const std::optional<int> line = system->dependent_column()) {
    const char* kind = state.is_wide ? "row" : "column";
    return {Status::rank_deficient,
            fmt::format(
                "the matrix is rank-deficient: {} {} depends on the others to working precision; remove it, or add "
                "{}s that regularize the problem",
                *line < 0 ? "a" : kind, *line < 0 ? kind : std::to_string(*line), state.is_wide ? "column" : "row")};
  }
  state.system = std::move(system);
  return {};
}

}  // namespace

template <Real T>
LeastSquaresSolver<T>::LeastSquaresSolver(Context& context)
    : state_(std::make_unique<LeastSquaresState<T>>(LeastSquaresState<T>{Internals::of(context)})) {}

template <Real T>
LeastSquaresSolver<T>::LeastSquaresSolver(LeastSquaresSolver&& other) noexcept = default;

template <Real T>
LeastSquaresSolver<T>& LeastSquaresSolver<T>::operator=(LeastSquaresSolver&& other) noexcept = default;

template <Real T>
LeastSquaresSolver<T>::~LeastSquaresSolver() = default;

template <Real T>
LeastSquaresReport LeastSquaresSolver<T>::compute(const SparseMatrix<T>& a) {
  LeastSquaresState<T>& state = usable(state_);
  state = {state.context};
  require_same_context(*state.context, *state_of(a).context(), "a solver and a matrix");
  LeastSquaresReport report =
      compute_for("a LeastSquaresSolver", [&] { return factorize_into(state, in_plain_doubles(state_of(a).host())); });
  state.failure = report.message;
  state.preparation.renew(*state.context);
  note_operand(a);
  state.source = Varying<T>::of(a);
  return report;
}

template <Real T>
int LeastSquaresSolver<T>::unknowns() const {
  return computed(state_).system->size(state_->columns());
}

template <Real T>
void LeastSquaresSolver<T>::solve_columns(Columns<const T> b, Columns<T> x) const {
  const DefaultFloatingPoint mode;
  const LeastSquaresState<T>& state = computed(state_);
  require_one_for_each_row(state, b.rows);
  state.preparation.use("a LeastSquaresSolver");
  if (state.source) note_host_value(*state.context, {state.source->token});
  map_in_double(*state.context, block_of_inverse(state.system, state.rows(), state.columns()), b, x);
}

/// The solution has a half x for the columns and a half y for the rows. A change of A leaves the residual -dA x in the
/// equations of the rows, and -dA^T y in those of the columns.
template <Real T>
ArrayHandle LeastSquaresSolver<T>::solve_array(const ArrayHandle& operand) const {
  const LeastSquaresState<T>& state = computed(state_);
  const ArrayHandle b = operand.packed();
  require_one_for_each_row(state, vectors_in(b, state.system->size(state.rows())).length);
  state.preparation.use("a LeastSquaresSolver");
  const auto system = held_by_tape(state.system, "the factor of a LeastSquaresSolver", state.system->bytes());
  const auto inverse = [&](Half given, Half wanted) {
    return on_arrays<T>(state.context, system->size(given), system->size(wanted),
                        block_of_inverse(system, given, wanted));
  };
  const ArrayHandle x = inverse(state.rows(), state.columns())(b);
  if (!is_observed(*state.context)) return x;

  const auto through_inverse = [&](Half half, const Partial& residual) -> Partial {
    return {residual.input,
            [solve = inverse(half, state.columns()), first = residual.forward](const ArrayHandle& v) {
              return solve(first(v));
            },
            [solve = inverse(state.columns(), half), last = residual.backward](const ArrayHandle& v) {
              return last(solve(v));
            }};
  };
  Rule rule{"least squares", x.shared(), {through_inverse(state.rows(), {b.shared()})}};
  if (state.source) {
    const ArrayHandle y = inverse(state.rows(), state.rows())(b.get().constant());
    rule.partials.push_back(through_inverse(state.rows(), state.source->in_product(-1, Side::plain, x)));
    rule.partials.push_back(through_inverse(state.columns(), state.source->in_product(-1, Side::transposed, y)));
  }
  note_rule(std::move(rule));
  return x;
}

template <class T>
Context& detail::context_of_matrix(const SparseMatrix<T>& a) {
  return shape_of(a).context()->owner();
}

template class LeastSquaresSolver<float>;
template class LeastSquaresSolver<double>;
template Context& detail::context_of_matrix(const SparseMatrix<float>&);
template Context& detail::context_of_matrix(const SparseMatrix<double>&);

}  // namespace lacuna
