#include "numerics/newton/bodies.hpp"

#include <numeric>

namespace lacuna::detail::energy {

template <class T>
Bodies<T>::Bodies(EnergyState<T>& energy) : energy_(energy), body_of_(energy.unknowns().size()) {
  if (energy.constraints) {
    count_ = 1;
    return;
  }
  // Union-find, in which each node's parent comes before it.
  std::vector<int> parent(body_of_.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root_of = [&](int node) {
    while (parent[node] != node) node = parent[node] = parent[parent[node]];
    return node;
  };
  for (const Term<T>& term : energy.terms()) {
    const std::span<const int> nodes = term.connectivity().host_nodes();
    for (std::size_t k = 0; k < nodes.size(); ++k) {
      const int first = root_of(nodes[k - k % term.connectivity().corners()]);
      const int own = root_of(nodes[k]);
      parent[std::max(first, own)] = std::min(first, own);
    }
  }
  for (int node = 0; node < std::ssize(parent); ++node)
    body_of_[node] = parent[node] == node ? count_++ : body_of_[parent[node]];
}

template <class T>
bool Bodies<T>::find_forces(const ArrayHandle& x) {
  if (!energy_.gradient(x).evaluation.fault.empty()) return false;
  shares_.clear();
  for (const Term<T>& term : energy_.terms()) {
    const ArrayState& shares = term.vectors().get();
    shares.read(0, shares.size(), shares_.emplace_back(energy_.size(), shares.size()).data());
  }
  return true;
}

/// An element whose forces cancel to rounding along the field adds nothing, and so no error either. Loads that are
/// meant to balance often do so to fewer digits than they have, so the others' work is trusted to half of its digits.
template <class T>
Eigen::VectorXd Bodies<T>::slopes(const Eigen::MatrixXd& velocity) const {
  constexpr double last_place = std::numeric_limits<T>::epsilon();
  const int size = energy_.size();
  Eigen::ArrayXd slopes = Eigen::ArrayXd::Zero(count_);
  Eigen::ArrayXd errors = slopes;
  for (std::size_t term = 0; term < shares_.size(); ++term) {
    const std::span<const int> nodes = energy_.terms()[term].connectivity().host_nodes();
    const int corners = energy_.terms()[term].connectivity().corners();
    const std::int64_t row_length = energy_.terms()[term].vectors().size(1);
    for (std::int64_t element = 0; element < std::ssize(nodes) / corners; ++element) {
      double work = 0;
      double forces = 0;
      double speed = 0;
      for (int corner = 0; corner < corners; ++corner) {
        const std::int64_t node = nodes[element * corners + corner];
        for (int k = 0; k < size; ++k) {
          const double share = shares_[term](k, corner * row_length + element);
          const double along = energy_.fixed.holds(node * size + k) ? 0 : velocity(k, node);
          work += share * along;
          forces += std::abs(share);
          speed = std::max(speed, std::abs(along));
        }
      }
      const double rounding = 8 * last_place * forces * speed;
      if (std::abs(work) <= rounding) continue;
      const int body = of(nodes[element * corners]);
      slopes[body] += work;
      errors[body] += rounding + std::sqrt(last_place) * std::abs(work);
    }
  }
  return (slopes.abs() > errors).select(slopes, 0);
}

template class Bodies<float>;
template class Bodies<double>;

}  // namespace lacuna::detail::energy
