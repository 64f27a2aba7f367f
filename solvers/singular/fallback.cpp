#include "solvers/singular/fallback.hpp"

#include <lacuna/solvers/factor_queries.hpp>

#include "core/other_threads.hpp"
#include "solvers/direct/direct_state.hpp"
#include "solvers/factored/host_arrays.hpp"
#include "solvers/singular/singular_factor.hpp"
#include "sparse/algebra/convert.hpp"
#include "sparse/matrix_state.hpp"

namespace lacuna::detail {
namespace {

HostMap pseudoinverse(std::shared_ptr<const SingularFactor> factor, Side side, SingularFactor::Excess excess) {
  return [factor = std::move(factor), side, excess](Columns<const double> b, Columns<double> x) {
    compute_for("a DirectSolver", [&] { factor->solve(side, excess, b, x); });
  };
}

}  // namespace

template <class T>
const SingularFactor* SingularFallback<T>::factor_of(const DirectSolver<T>& solver) {
  note_host_use<T>(direct_state_of(solver));
  return solver.singular_ ? solver.singular_->factor_.get() : nullptr;
}

template <class T>
FactorReport SingularFallback<T>::review(const SparseMatrix<T>& a, FactorReport report) {
  if (report.status != Status::singular && report.status != Status::not_positive_definite) return report;
  factor_ = compute_for("a DirectSolver", [&] {
    return SingularFactor::make(in_plain_doubles(state_of(a).host()), options_, accuracy_of<T>);
  });
  if (!factor_) {
    if (report.status == Status::singular) report.message += ", and no gap sets its null space apart";
    return report;
  }
  FactorReport singular = factor_->report();
  singular.reused_analysis = report.reused_analysis;
  return singular;
}

template <class T>
void SingularFallback<T>::solve(const DirectState& state, Side side, Columns<const T> b, Columns<T> x) const {
  const DefaultFloatingPoint mode;
  note_host_use<T>(state);
  map_in_double(*state.context(), pseudoinverse(factor_, side, SingularFactor::Excess::refuse), b, x);
}

template <class T>
ArrayHandle SingularFallback<T>::solve(const DirectState& state, Side side, const ArrayHandle& b) const {
  state.preparation.use("a DirectSolver");
  const auto factor = held_by_tape(factor_, "the factor of a singular matrix", state.factor_bytes);
  const auto map = [&](Side of, SingularFactor::Excess excess) {
    return on_arrays<T>(state.context(), factor->size(), factor->size(), pseudoinverse(factor, of, excess));
  };
  const ArrayHandle x = map(side, SingularFactor::Excess::refuse)(b);
  if (!is_observed(*state.context())) return x;
  Rule rule{
      "a singular solve",
      x.shared(),
      {{b.shared(), map(side, SingularFactor::Excess::drop), map(other_side(side), SingularFactor::Excess::drop)}}};
  if (const auto* const a = std::get_if<Varying<T>>(&state.source)) {
    rule.partials.push_back(
        refused(a->token,
                "a singular solve has no derivative by its matrix, as a change can make it "
                "nonsingular; eliminate an unknown for each null vector, or use a KrylovSolver with set_null_space"));
  }
  note_rule(std::move(rule));
  return x;
}

template <class T>
SparseMatrix<T> find_null_space(const DirectSolver<T>& solver, Side side) {
  const SingularFactor* const factor = SingularFallback<T>::factor_of(solver);
  if (factor == nullptr) {
    const Csr<double>& a = nonsingular_factor_of(solver).matrix.a;
    return SparseMatrix<T>::from_triplets(a.context->owner(), a.rows(), 0, {});
  }
  return compute_for("a null space", [&] {
    return make_matrix<T>(map_values(factor->null_space(side), [](double value) { return static_cast<T>(value); }));
  });
}

template class SingularFallback<float>;
template class SingularFallback<double>;
template SparseMatrix<float> find_null_space(const DirectSolver<float>&, Side);
template SparseMatrix<double> find_null_space(const DirectSolver<double>&, Side);

}  // namespace lacuna::detail
