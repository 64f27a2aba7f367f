#include "solvers/factored/host_factor.hpp"

#include "solvers/direct/direct_state.hpp"
#include "solvers/singular/fallback.hpp"
#include "sparse/algebra/algebra.hpp"
#include "sparse/algebra/convert.hpp"
#include "sparse/matrix_state.hpp"

namespace lacuna::detail {

template <class T>
const DirectState& direct_state_of(const DirectSolver<T>& solver) {
  require_host("using a DirectSolver");
  const std::unique_ptr<DirectState>& state = Internals::of(solver);
  if (!state) fail("a DirectSolver was used after it was moved from");
  state->context()->require_alive("a DirectSolver");
  return *state;
}

template <class T>
void note_host_use(const DirectState& state) {
  state.preparation.use("a DirectSolver");
  if (const auto* const a = std::get_if<Varying<T>>(&state.source)) note_host_value(*state.context(), {a->token});
}

template <class T>
const Factor& nonsingular_factor_of(const DirectSolver<T>& solver) {
  const DirectState& state = direct_state_of(solver);
  if (SingularFallback<T>::is_in_use(solver)) fail<NumericalError>("the matrix is singular, so it has no inverse");
  return state.factor();
}

Partial refused(std::shared_ptr<ArrayState> input, const char* message) {
  const auto refuse = [message](const ArrayHandle&) -> ArrayHandle { fail("{}", message); };
  return {std::move(input), refuse, refuse};
}

void require_finite_right_hand_side(std::span<const double> b) {
  const auto bad = std::ranges::find_if(b, [](double value) { return !std::isfinite(value); });
  if (bad != b.end()) fail<NumericalError>("entry {} of the right-hand side is {}", bad - b.begin(), *bad);
}

void substitute(const Factor& factor, Side side, Columns<double> x) {
  const auto rescale = [&](const auto& scales) {
    for (std::int64_t k = 0; k < x.count; ++k)
      std::transform(x[k], x[k] + x.rows, scales.data(), x[k], std::multiplies());
  };
  rescale(factor.matrix.equation_scale(side));
  factor.backend->solve(side, x);
  rescale(factor.matrix.unknown_scale(side));
}

FactorReport HostFactor::factorize(const Csr<double>& a) {
  const Unrecorded unrecorded;
  return solver_.factorize(make_matrix<double>(a));
}

const Factor& HostFactor::factor() const { return direct_state_of(solver_).factor(); }

template <class T>
Csr<double> in_plain_doubles(const Csr<T>& a) {
  if constexpr (std::same_as<T, double>) {
    return with_block(a, 1);
  } else {
    return with_block(map_values(a, [](float value) -> double { return value; }), 1);
  }
}

Csr<double> diagonal_matrix(const std::shared_ptr<ContextState>& context, std::span<const double> diagonal) {
  const auto size = static_cast<int>(diagonal.size());
  return make_csr(context, size, size, [&](int row, const auto& visit) { visit(row, diagonal[row]); });
}

Csr<double> shifted(const Csr<double>& a, double shift) {
  return add(a, diagonal_matrix(a.context, std::vector<double>(a.rows(), shift)), 1.0);
}

Csr<double> symmetric_part(const Csr<double>& a) {
  if (is_symmetric(a)) return a;
  const Csr<double> half = scale(a, 0.5);
  return add(half, transpose(half), 1.0);
}

Csr<double> scaled(const Csr<double>& a, std::span<const double> row_scale, std::span<const double> column_scale) {
  auto result = Csr<double>::allocate(a.context, a.pattern, 1);
  for_each_row(*a.context, *a.pattern, [&](int row) {
    for (const std::int64_t slot : a.pattern->slots(row)) {
      result.values[slot] = a.values[slot] * row_scale[row] * column_scale[a.pattern->indices()[slot]];
    }
  });
  return result;
}

Csr<double> augmented(const Csr<double>& b, double corner) {
  const Csr<double> transposed = transpose(b);
  const int top = b.rows();
  const int size = to_int(std::int64_t{top} + b.columns());
  const auto for_each_in_row = [&](int row, const auto& visit) {
    if (row >= top) return transposed.for_each_in_row(row - top, visit);
    if (corner != 0) visit(row, corner);
    b.for_each_in_row(row, [&](int column, double value) { visit(top + column, value); });
  };
  return make_csr(b.context, size, size, for_each_in_row);
}

template void note_host_use<float>(const DirectState&);
template void note_host_use<double>(const DirectState&);
template const Factor& nonsingular_factor_of(const DirectSolver<float>&);
template const Factor& nonsingular_factor_of(const DirectSolver<double>&);
template const DirectState& direct_state_of(const DirectSolver<float>&);
template const DirectState& direct_state_of(const DirectSolver<double>&);
template Csr<double> in_plain_doubles(const Csr<float>&);
template Csr<double> in_plain_doubles(const Csr<double>&);

}  // namespace lacuna::detail
