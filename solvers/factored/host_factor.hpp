// How the algorithms that are built on a factorization use one: on the host, in `double`, and hidden from any tape.
#pragma once

#include <new>

#include "core/platform/floating_point.hpp"
#include "core/recorder.hpp"
#include "solvers/direct/factor.hpp"

namespace lacuna::detail {

class DirectState;

/// Throws UsageError if the solver was moved from, or if its context is gone.
template <class T>
const DirectState& direct_state_of(const DirectSolver<T>& solver);

/// Tells a tape that the host is about to get numbers that depend on the factorized matrix.
template <class T>
void note_host_use(const DirectState& state);

/// Throws as a solve does if there is no factor, and for a singular matrix.
template <class T>
const Factor& nonsingular_factor_of(const DirectSolver<T>& solver);

/// A derivative by `input` that is a UsageError with this message.
Partial refused(std::shared_ptr<ArrayState> input, const char* message);

/// Throws NumericalError, and names the entry.
void require_finite_right_hand_side(std::span<const double> b);

/// Solves in place, with no refinement and no check. This is linear in x, which a checked solve is not quite.
void substitute(const Factor& factor, Side side, Columns<double> x);

/// A DirectSolver for matrices that an algorithm has made on the host.
class HostFactor {
 public:
  HostFactor(ContextState& context, const DirectOptions& options) : solver_(context.owner(), options) {}

  /// Reuses the last analysis if it fits.
  FactorReport factorize(const Csr<double>& a);

  /// Throws unless the last factorization succeeded.
  [[nodiscard]] const Factor& factor() const;

 private:
  DirectSolver<double> solver_;
};

/// The matrix on the host, in single numbers of `double`. It borrows nothing.
template <class T>
Csr<double> in_plain_doubles(const Csr<T>& a);

/// The matrix whose row i has what `list(i, visit)` passes to `visit(column, value)`, from left to right.
template <class List>
Csr<double> make_csr(const std::shared_ptr<ContextState>& context, int rows, int columns, const List& list) {
  const auto list_columns = [&](int row, const auto& emit) {
    list(row, [&](int column, double /*value*/) { emit(column); });
  };
  auto result = Csr<double>::allocate(context, make_pattern(*context, rows, columns, list_columns), 1);
  for_each_row(*context, *result.pattern, [&](int row) {
    double* next = result.at(result.pattern->offsets()[row]);
    list(row, [&](int /*column*/, double value) { *next++ = value; });
  });
  return result;
}

/// The square matrix with `diagonal` on its diagonal.
Csr<double> diagonal_matrix(const std::shared_ptr<ContextState>& context, std::span<const double> diagonal);

/// a + shift I
Csr<double> shifted(const Csr<double>& a, double shift);

/// (a + a^T) / 2
Csr<double> symmetric_part(const Csr<double>& a);

/// The matrix with entries a(i, j) row_scale[i] column_scale[j].
Csr<double> scaled(const Csr<double>& a, std::span<const double> row_scale, std::span<const double> column_scale);

/// The matrix [corner I, b; b^T, 0]. A `corner` of zero is not stored.
Csr<double> augmented(const Csr<double>& b, double corner);

/// Does the arithmetic of a public function in Lacuna's floating-point mode, and names `user` if memory runs out.
template <class Work>
auto compute_for(std::string_view user, const Work& work) {
  const DefaultFloatingPoint mode;
  try {
    return work();
  } catch (const std::bad_alloc&) {
    fail<MemoryError>("{} needs more memory than the system has to give", user);
  }
}

}  // namespace lacuna::detail
