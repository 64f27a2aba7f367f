#include "numerics/newton/hidden_force.hpp"

#include "numerics/newton/motions.hpp"

namespace lacuna::detail::energy {
namespace {

template <class T>
class HiddenForceSearch {
 public:
  HiddenForceSearch(EnergyState<T>& energy, const ArrayHandle& x, double negligible, double reach)
      : energy_(energy),
        vectors_(energy),
        bodies_(energy),
        x_(x),
        negligible_(negligible),
        farthest_(1024 * std::max(reach, negligible)) {}

  std::optional<HiddenForce<T>> run(const SolvedSystem<T>& last) {
    if (!bodies_.find_forces(x_)) return std::nullopt;
    std::vector<std::optional<Motion>> motions;
    if (!energy_.constraints) {
      const Eigen::MatrixXd positions = field_of(vectors_.long_vector_of(x_));
      motions = {translation(bodies_, positions), rotation(bodies_, positions)};
    }
    motions.push_back(straight_motion(bodies_, field_of(softest_direction(last))));
    for (const std::optional<Motion>& motion : motions) {
      if (auto found = motion ? follow(*motion) : std::nullopt) return found;
    }
    return std::nullopt;
  }

 private:
  /// Inverse iteration with the damped Hessian, from the part of the force that the last step left unanswered.
  Array<T> softest_direction(const SolvedSystem<T>& last) {
    StepSolver<T>& solver = *energy_.solver;
    Array<T> motion = last.solution;
    std::optional<StepSystem<T>> system;
    if (solver.iterative()) {
      const Array<T> unanswered = vectors_.sum(last.right_hand_side, vectors_.scaled(-1, last.matrix * motion));
      motion = vectors_.sum(unanswered, vectors_.scaled(last.damping, motion));
      const double stiffness = largest_free_diagonal(energy_, last.matrix.diagonal().to_vector());
      system.emplace(energy_,
                     last.damping > 0 ? last.matrix : damped(energy_, last.matrix, least_damping<T> * stiffness));
    }
    const double force = vectors_.max_norm_of_nodes(last.right_hand_side);
    for (int iteration = 0; iteration < (system ? 3 : 6); ++iteration) {
      const Array<T> load = vectors_.scaled(force, normalized(motion));
      const auto solution = system ? solver.solve(*system, load, /*exact=*/false) : solver.substitute(load);
      if (solution.status != Status::ok) return vectors_.zeros();
      motion = solution.values;
    }
    return motion;
  }

  /// With a largest magnitude of 1, and nothing for the constraints; or else zero.
  [[nodiscard]] Array<T> normalized(const Array<T>& vector) const {
    const double largest = vectors_.max_norm_of_nodes(vector);
    if (!std::isnormal(static_cast<T>(largest))) return vectors_.zeros();
    return vectors_.scaled(1 / largest, vectors_.long_vector_of(vectors_.nodes_of(vector)));
  }

  /// Finds each body's minimum along the motion by bisection, since rounding hides the change in the energy's value.
  std::optional<HiddenForce<T>> follow(const Motion& motion) {
    using Distances = Eigen::ArrayXd;
    const auto still_falls = [&](const Distances& distances) -> Eigen::ArrayX<bool> {
      if (!bodies_.find_forces(vectors_.moved(x_, 1, long_vector_of(motion.displacement(distances)))))
        return Eigen::ArrayX<bool>::Zero(distances.size());
      return bodies_.slopes(motion.velocity(distances)).array() < 0;
    };
    // Each minimum lies beyond `near`, and at the end of the first loop within `gap` of it.
    Distances near = Distances::Zero(bodies_.count());
    Distances gap = Distances::Constant(near.size(), negligible_);
    for (Eigen::ArrayX<bool> falls = still_falls(gap); falls.any(); falls = falls && still_falls(near + gap)) {
      near = falls.select(near + gap, near);
      gap = falls.select(4 * gap, gap);
      if (near.maxCoeff() > farthest_) return HiddenForce<T>{{}, INFINITY};
    }
    if (near.maxCoeff() == 0) return std::nullopt;
    while (gap.maxCoeff() > negligible_ / 16) {
      gap /= 2;
      near = still_falls(near + gap).select(near + gap, near);
    }
    return HiddenForce<T>{long_vector_of(motion.displacement(near)), near.maxCoeff()};
  }

  [[nodiscard]] Eigen::MatrixXd field_of(const Array<T>& vector) const {
    const std::vector<T> numbers = vector.to_vector();
    return Eigen::MatrixX<T>::Map(numbers.data(), energy_.size(), x_.size()).template cast<double>();
  }

  [[nodiscard]] Array<T> long_vector_of(const Eigen::MatrixXd& field) const {
    const Array<T> vector = vectors_.zeros();
    std::vector<T> numbers(vector.size());
    Eigen::MatrixX<T>::Map(numbers.data(), energy_.size(), x_.size()) =
        field.topRows(energy_.size()).template cast<T>();
    vector.assign(numbers);
    return vector;
  }

  EnergyState<T>& energy_;
  Vectors<T> vectors_;
  Bodies<T> bodies_;
  const ArrayHandle& x_;
  double negligible_;
  double farthest_;
};

}  // namespace

template <class T>
std::optional<HiddenForce<T>> find_hidden_force(EnergyState<T>& energy, const ArrayHandle& x,
                                                const SolvedSystem<T>& last, double negligible, double reach) {
  if (!(negligible > 0)) return std::nullopt;
  return HiddenForceSearch<T>(energy, x, negligible, reach).run(last);
}

template std::optional<HiddenForce<float>> find_hidden_force(EnergyState<float>&, const ArrayHandle&,
                                                             const SolvedSystem<float>&, double, double);
template std::optional<HiddenForce<double>> find_hidden_force(EnergyState<double>&, const ArrayHandle&,
                                                              const SolvedSystem<double>&, double, double);

}  // namespace lacuna::detail::energy
