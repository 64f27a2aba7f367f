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

template <class T>
template <class Visit>
void Bodies<T>::for_each_element(const Visit& visit) const {
  for (std::size_t term = 0; term < shares_.size(); ++term) {
    const std::span<const int> nodes = energy_.terms()[term].connectivity().host_nodes();
    const int corners = energy_.terms()[term].connectivity().corners();
    const std::int64_t row_length = energy_.terms()[term].vectors().size(1);
    const bool is_judged = !is_ignored_.empty() && std::ranges::equal(nodes, judged_nodes_[term]);
    for (std::int64_t element = 0; element < std::ssize(nodes) / corners; ++element) {
      if (is_judged && is_ignored_[term][element]) continue;
      visit(nodes.subspan(element * corners, corners),
            -shares_[term](Eigen::indexing::all, Eigen::seqN(element, corners, row_length)).template cast<double>());
    }
  }
}

/// An element whose forces cancel to rounding along the field adds nothing, and so no error either. Loads that are
/// meant to balance often do so to fewer digits than they have, so the others' work is trusted to half of its digits.
template <class T>
Eigen::VectorXd Bodies<T>::slopes(const Eigen::MatrixXd& velocity) const {
  constexpr double last_place = std::numeric_limits<T>::epsilon();
  const int size = energy_.size();
  Eigen::ArrayXd slopes = Eigen::ArrayXd::Zero(count_);
  // With the stiff elements left out, so are their reactions, which may hold a load that only just does any work.
  Eigen::ArrayXd errors = is_ignored_.empty() ? slopes : std::sqrt(last_place) * loads();
  for_each_element([&](std::span<const int> nodes, const auto& forces) {
    double work = 0;
    double speed = 0;
    for (int corner = 0; corner < std::ssize(nodes); ++corner) {
      const std::int64_t node = nodes[corner];
      for (int k = 0; k < size; ++k) {
        const double along = energy_.fixed.holds(node * size + k) ? 0 : velocity(k, node);
        work += forces(k, corner) * along;
        speed = std::max(speed, std::abs(along));
      }
    }
    const double rounding = 8 * last_place * forces.cwiseAbs().sum() * speed;
    if (std::abs(work) <= rounding) return;
    slopes[of(nodes[0])] -= work;
    errors[of(nodes[0])] += rounding + std::sqrt(last_place) * std::abs(work);
  });
  return (slopes.abs() > errors).select(slopes, 0);
}

template <class T>
Eigen::ArrayXd Bodies<T>::ignore_stiff_elements(const ArrayHandle& x) {
  constexpr double least_share_of_stiffest = 1e-4;
  Eigen::ArrayXd stiffest = Eigen::ArrayXd::Zero(count_);
  if (!energy_.hessian(x, /*project=*/false).evaluation.fault.empty()) return stiffest;
  std::vector<std::vector<std::pair<int, double>>> stiffnesses;  // with the body, for each term and element
  for (const Term<T>& term : energy_.terms()) {
    const std::span<const int> nodes = term.connectivity().host_nodes();
    const int corners = term.connectivity().corners();
    const std::int64_t row_length = term.blocks().size(1);
    Eigen::MatrixX<T> diagonal_blocks(energy_.size() * energy_.size(), corners * row_length);
    term.blocks().get().read(0, diagonal_blocks.cols(), diagonal_blocks.data());
    judged_nodes_.emplace_back(nodes.begin(), nodes.end());
    auto& own = stiffnesses.emplace_back();
    for (std::int64_t element = 0; element < std::ssize(nodes) / corners; ++element) {
      const int body = of(nodes[element * corners]);
      own.emplace_back(
          body, diagonal_blocks(Eigen::indexing::all, Eigen::seqN(element, corners, row_length)).cwiseAbs().maxCoeff());
      stiffest[body] = std::max(stiffest[body], own.back().second);
    }
  }
  for (const auto& own : stiffnesses) {
    std::vector<bool>& is_ignored = is_ignored_.emplace_back();
    for (const auto& [body, stiffness] : own)
      is_ignored.push_back(stiffness > least_share_of_stiffest * stiffest[body]);
  }
  return stiffest;
}

template <class T>
Eigen::MatrixXd Bodies<T>::net_forces() const {
  Eigen::MatrixXd net = Eigen::MatrixXd::Zero(energy_.size(), std::ssize(body_of_));
  for_each_element([&](std::span<const int> nodes, const auto& forces) {
    for (int corner = 0; corner < std::ssize(nodes); ++corner) net.col(nodes[corner]) += forces.col(corner);
  });
  for (Eigen::Index k = 0; k < net.size(); ++k) {
    if (energy_.fixed.holds(k)) net(k) = 0;
  }
  return net;
}

template <class T>
Eigen::ArrayXd Bodies<T>::loads() const {
  Eigen::ArrayXd sums = Eigen::ArrayXd::Zero(count_);
  for_each_element(
      [&](std::span<const int> nodes, const auto& forces) { sums[of(nodes[0])] += forces.cwiseAbs().sum(); });
  return sums;
}

template class Bodies<float>;
template class Bodies<double>;

}  // namespace lacuna::detail::energy
