// The public face of the eigensolver: checks the arguments, and takes out their units.
#include "solvers/eigenpairs/search.hpp"
#include "sparse/algebra/algebra.hpp"
#include "sparse/matrix_state.hpp"

namespace lacuna::detail {
namespace {

void check_eigenpair_options(const EigenpairOptions& options, int size) {
  if (options.count < 0 || options.count > size)
    fail("count is {}; it must be from 0 to the size of the matrices, {}", options.count, size);
  if (!std::isfinite(options.nearest_to.value_or(0))) fail("nearest_to is {}; it must be finite", *options.nearest_to);
  if (!(options.tolerance > 0 && options.tolerance < 1))
    fail("tolerance is {}; it must be between 0 and 1", options.tolerance);
  if (options.max_iterations < 0) fail("max_iterations is {}; it cannot be negative", options.max_iterations);
}

std::optional<EigenpairReport> screen_symmetric(std::string_view name, const Csr<double>& a, double epsilon) {
  std::optional<FactorReport> fault = check_finite(a);
  if (!fault) fault = check_symmetric(equilibrate(a, true), epsilon, "its symmetric part");
  if (!fault) return std::nullopt;
  return EigenpairReport{fault->status, fmt::format("in {}, {}", name, fault->message)};
}

bool is_semidefinite(const Csr<double>& m, double epsilon) {
  constexpr double rounding_allowance = 1024;
  std::vector<double> raised(m.rows());
  bool is_diagonal = true;
  for (int row = 0; row < m.rows(); ++row) {
    const double mass = m.coeff(row, row);
    bool is_coupled = false;
    m.for_each_in_row(row, [&](int column, double value) { is_coupled = is_coupled || (column != row && value != 0); });
    if (mass < 0 || (mass == 0 && is_coupled)) return false;
    raised[row] = mass > 0 ? rounding_allowance * epsilon * mass : 1;
    is_diagonal = is_diagonal && !is_coupled;
  }
  return is_diagonal || HostFactor(*m.context, {.method = Factorization::llt})
                            .factorize(add(m, diagonal_matrix(m.context, raised), 1.0))
                            .ok();
}

/// A power of four near the inverse of the norm.
double inverse_unit_of(const Csr<double>& a) {
  constexpr int largest_exponent = 500;
  const double size = norm(a, Norm::infinity);
  return size == 0 ? 1 : std::ldexp(1.0, -2 * std::clamp(std::ilogb(size) / 2, -largest_exponent, largest_exponent));
}

FoundEigenpairs screen_and_search(const Csr<double>& k, const Csr<double>& m, EigenpairOptions options,
                                  double epsilon) {
  if (const auto fault = screen_symmetric("K", k, epsilon)) return {*fault};
  if (const auto fault = screen_symmetric("M", m, epsilon)) return {*fault};
  const double k_scale = inverse_unit_of(k);
  const double m_scale = inverse_unit_of(m);
  const Csr<double> mass = scale(symmetric_part(m), m_scale);
  if (!is_semidefinite(mass, epsilon)) return {{Status::not_positive_definite, "M is not positive semidefinite"}};
  if (options.count == 0) return {};

  if (options.nearest_to) *options.nearest_to *= k_scale / m_scale;
  if (!std::isfinite(options.nearest_to.value_or(0) * 1e20)) fail("nearest_to is too far beyond all the eigenvalues");
  spectrum::Pencil pencil(scale(symmetric_part(k), k_scale), mass);
  FoundEigenpairs found = spectrum::search(pencil, options);
  for (double& value : found.values) value *= m_scale / k_scale;
  for (double& entry : found.vectors) entry *= std::sqrt(m_scale);
  return found;
}

}  // namespace

template <class T>
FoundEigenpairs find_eigenpairs(const SparseMatrix<T>& k, const SparseMatrix<T>* m, const EigenpairOptions& options) {
  const MatrixState<T>& stiffness = state_for_host(k);
  const MatrixState<T>& mass = m != nullptr ? state_for_host(*m) : stiffness;
  require_same_context(*stiffness.context(), *mass.context(), "the two matrices of eigenpairs");
  if (k.rows() != k.columns()) fail("{} has no eigenpairs, as it is not square", stiffness.describe());
  if (mass.rows() != k.rows() || mass.columns() != k.rows())
    fail("K is {}, but M is {}", stiffness.describe(), mass.describe());
  check_eigenpair_options(options, k.rows());
  return compute_for("eigenpairs", [&] {
    FoundEigenpairs found =
        screen_and_search(in_plain_doubles(stiffness.host()),
                          m != nullptr ? in_plain_doubles(mass.host())
                                       : diagonal_matrix(stiffness.context(), std::vector<double>(k.rows(), 1)),
                          options, std::numeric_limits<T>::epsilon());
    if (std::ranges::all_of(found.values,
                            [](double value) { return std::abs(value) <= std::numeric_limits<T>::max(); }))
      return found;
    return FoundEigenpairs{{Status::not_finite, "an eigenvalue is too large for its number type"}};
  });
}

template FoundEigenpairs find_eigenpairs(const SparseMatrix<float>&, const SparseMatrix<float>*,
                                         const EigenpairOptions&);
template FoundEigenpairs find_eigenpairs(const SparseMatrix<double>&, const SparseMatrix<double>*,
                                         const EigenpairOptions&);

}  // namespace lacuna::detail
