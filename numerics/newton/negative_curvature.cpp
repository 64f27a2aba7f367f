// Conjugate gradients cannot solve a system with a random right-hand side without meeting any negative curvature that
// it has (Royer, O'Neill and Wright, 2020). The projected Hessian differs from the true one only where elements curve
// down, so as the preconditioner it makes that take few iterations.
#include "numerics/newton/negative_curvature.hpp"

#include <random>

namespace lacuna::detail::energy {
namespace {

/// Its vectors are on the host, and have only the nodes' part.
template <class T>
class CurvatureSearch {
  using Dense = Eigen::VectorXd;

 public:
  CurvatureSearch(EnergyState<T>& energy, SparseMatrix<T> hessian, SparseMatrix<T> projected)
      : energy_(energy),
        solver_(*energy.solver),
        context_(energy.context()->owner()),
        hessian_(std::move(hessian)),
        projected_(std::move(projected)),
        system_(energy, projected_),
        size_(hessian_.rows()),
        whole_size_(system_.border ? system_.border->rows() : size_),
        stiffness_(find_stiffness()),
        largest_(stiffness_.maxCoeff()) {}

  std::optional<NegativeCurvature<T>> run() {
    const std::optional<NegativeCurvature<T>> found =
        largest_ > 0 && prepare_preconditioner() ? run_conjugate_gradients() : std::nullopt;
    return found ? found : along_flat_nodes();
  }

 private:
  std::optional<NegativeCurvature<T>> run_conjugate_gradients() const {
    Dense r = noise().array() * (stiffness_.array() + shift() * largest_).sqrt();
    Dense p = Dense::Zero(size_);
    double rho = 1;
    double goal = 0;
    for (int iteration = 0; iteration < most_iterations(); ++iteration) {
      const Dense z = precondition(r);
      const double last_rho = std::exchange(rho, r.dot(z));
      if (iteration == 0) goal = reduction() * rho;
      if (!(rho > goal)) break;
      p = z + rho / last_rho * p;
      const Dense q = times(hessian_, p) + rounding * stiffness_.cwiseProduct(p);
      const double curvature = p.dot(q);
      if (curvature < 0) return checked(p / p.lpNorm<Eigen::Infinity>());
      r -= rho / curvature * q;
    }
    return std::nullopt;
  }

  /// Of a node with no stiffness at all, the Hessian cannot tell whether it is on a peak, as that of -x^4.
  [[nodiscard]] std::optional<NegativeCurvature<T>> along_flat_nodes() const {
    const Dense direction = (stiffness_.array() == 0).select(noise(), 0);
    if (direction.isZero(0)) return std::nullopt;
    return checked(direction / direction.lpNorm<Eigen::Infinity>());
  }

  /// The share of a node's stiffness that rounding may take away.
  static constexpr double rounding = 64 * std::numeric_limits<T>::epsilon();

  /// The share of the largest stiffness that is added to the preconditioner's diagonal.
  static double shift() { return std::sqrt(std::numeric_limits<T>::epsilon()); }

  [[nodiscard]] int most_iterations() const { return solver_.iterative() ? solver_.iterative()->max_iterations : 200; }

  /// Of r . M r. Any one mode has about 1 / size of it at first, or `shift` times that if a factor favors soft ones.
  [[nodiscard]] double reduction() const { return 1e-4 / size_ * (solver_.iterative() ? 1 : shift()); }

  static Dense times(const SparseMatrix<T>& matrix, const Dense& v) {
    const Eigen::VectorX<T> product = matrix * Eigen::VectorX<T>(v.cast<T>());
    return product.template cast<double>();
  }

  [[nodiscard]] Dense padded(const Dense& nodes) const {
    Dense whole = Dense::Zero(whole_size_);
    whole.head(size_) = nodes;
    return whole;
  }

  [[nodiscard]] Array<T> long_vector_of(const Dense& nodes) const {
    const Eigen::VectorX<T> numbers = padded(nodes).template cast<T>();
    return Array<T>(context_, std::span(numbers.data(), numbers.size()));
  }

  /// For each component, the largest magnitude that either Hessian has on the free part of its node's diagonal.
  [[nodiscard]] Dense find_stiffness() const {
    const std::vector<T> plain = hessian_.diagonal().to_vector();
    const std::vector<T> projected = projected_.diagonal().to_vector();
    Dense stiffness(size_);
    for (int first = 0; first < size_; first += energy_.size()) {
      double most = 0;
      for (int k = first; k < first + energy_.size(); ++k) {
        if (!energy_.fixed.holds(k)) most = std::max<double>(most, std::max(std::abs(plain[k]), projected[k]));
      }
      stiffness.segment(first, energy_.size()).setConstant(most);
    }
    return stiffness;
  }

  /// It is zero at the fixed components.
  [[nodiscard]] Dense noise() const {
    std::minstd_rand random;
    Dense values(size_);
    for (int k = 0; k < size_; ++k)
      values[k] = energy_.fixed.holds(k) ? 0 : static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
    return values;
  }

  [[nodiscard]] bool prepare_preconditioner() {
    if (solver_.iterative()) return true;
    const auto identity = SparseMatrix<T>::identity(context_, size_).with_block_size(projected_.block_size());
    system_.hessian = projected_ + identity * static_cast<T>(shift() * largest_);
    return solver_.factorize(system_).status == Status::ok;
  }

  /// Also takes the constraints' forces out of r, which would otherwise swamp the rest of it (Gould, Hribar and
  /// Nocedal, 2001). If the solve fails, the result is zero.
  [[nodiscard]] Dense precondition(Dense& r) const {
    if (solver_.iterative()) return r.array() / (stiffness_.array() + shift() * largest_);
    const auto solution = solver_.substitute(long_vector_of(r));
    if (solution.status != Status::ok) return Dense::Zero(size_);
    const std::vector<T> numbers = solution.values.to_vector();
    const Dense whole = Eigen::VectorX<T>::Map(numbers.data(), whole_size_).template cast<double>();
    if (system_.border) r -= times(*system_.border, whole).head(size_);
    return whole.head(size_);
  }

  /// Where the constraints leave no freedom, the direction is only rounding error, and breaks them.
  [[nodiscard]] bool keeps_constraints(const Dense& direction) const {
    if (!system_.border) return true;
    const Dense violation = times(*system_.border, padded(direction));
    return violation.lpNorm<Eigen::Infinity>() <= shift() * energy_.constraints->matrix.norm(Norm::infinity);
  }

  [[nodiscard]] std::optional<NegativeCurvature<T>> checked(const Dense& direction) const {
    if (!keeps_constraints(direction)) return std::nullopt;
    const double curvature = direction.dot(times(hessian_, direction));
    const bool is_strong = curvature < -1e-3 * largest_ * direction.squaredNorm();
    return NegativeCurvature<T>{long_vector_of(direction), curvature, is_strong};
  }

  const EnergyState<T>& energy_;
  StepSolver<T>& solver_;
  Context& context_;
  SparseMatrix<T> hessian_;
  SparseMatrix<T> projected_;
  StepSystem<T> system_;
  int size_;
  int whole_size_;
  Dense stiffness_;
  double largest_;
};

}  // namespace

template <class T>
std::optional<NegativeCurvature<T>> find_negative_curvature(EnergyState<T>& energy, const ArrayHandle& x) {
  if (x.size() == 0) return std::nullopt;
  const auto plain = energy.hessian(x, /*project=*/false);
  if (!plain.evaluation.fault.empty()) return std::nullopt;
  StepSolver<T>& solver = *energy.solver;
  if (solver.checks_definiteness() && solver.factorize({energy, plain.matrix}).status == Status::ok)
    return std::nullopt;
  return CurvatureSearch<T>(energy, plain.matrix, energy.hessian(x, /*project=*/true).matrix).run();
}

template std::optional<NegativeCurvature<float>> find_negative_curvature(EnergyState<float>&, const ArrayHandle&);
template std::optional<NegativeCurvature<double>> find_negative_curvature(EnergyState<double>&, const ArrayHandle&);

}  // namespace lacuna::detail::energy
