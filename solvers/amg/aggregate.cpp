// Greedy aggregation. It takes one cheap pass in the order of the nodes, so it needs no threads.
#include "solvers/amg/coarsening.hpp"

namespace lacuna::detail::amg {
namespace {

class Aggregation {
 public:
  Aggregation(const Pattern& pattern, const Couplings& couplings, double threshold)
      : pattern_(pattern),
        couplings_(couplings),
        threshold_(threshold),
        result_{std::vector<int>(pattern.rows(), Aggregates::none)} {}

  Aggregates run() && {
    for (int node = 0; node < pattern_.rows(); ++node) {
      if (is_free(node) && can_be_root(node)) gather_around(node);
    }
    // The nodes between the aggregates choose among those as they are now, so that none grows a long arm.
    const std::vector<int> cores = result_.of_node;
    for (int node = 0; node < pattern_.rows(); ++node) {
      if (is_free(node)) result_.of_node[node] = best_neighbor(node, cores, /*must_be_strong=*/true);
    }
    for (int node = 0; node < pattern_.rows(); ++node) {
      if (!is_free(node) || couplings_.strongest[node] == 0) continue;
      result_.of_node[node] = best_neighbor(node, result_.of_node, /*must_be_strong=*/false);
      if (is_free(node)) gather_around(node);
    }
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_free(int node) const { return result_.of_node[node] == Aggregates::none; }

  /// The test is the same from both ends. A coupling across a jump in stiffness fails it, so each material has
  /// aggregates of its own.
  [[nodiscard]] bool is_strong(int node, std::int64_t slot) const {
    const double strength = couplings_.strength[slot];
    const double usual = double{couplings_.strongest[node]} * couplings_.strongest[pattern_.indices()[slot]];
    return strength > 0 && strength * strength >= threshold_ * threshold_ * usual;
  }

  [[nodiscard]] bool can_be_root(int node) const {
    bool has_neighbor = false;
    for (const std::int64_t slot : pattern_.slots(node)) {
      if (!is_strong(node, slot)) continue;
      if (!is_free(pattern_.indices()[slot])) return false;
      has_neighbor = true;
    }
    return has_neighbor;
  }

  void gather_around(int root) {
    result_.of_node[root] = result_.count++;
    for (const std::int64_t slot : pattern_.slots(root)) {
      const int other = pattern_.indices()[slot];
      if (is_free(other) && is_strong(root, slot)) result_.of_node[other] = result_.of_node[root];
    }
  }

  /// The aggregate of the neighbour that pulls hardest, or none.
  [[nodiscard]] int best_neighbor(int node, const std::vector<int>& aggregates, bool must_be_strong) const {
    int best = Aggregates::none;
    double hardest = 0;
    for (const std::int64_t slot : pattern_.slots(node)) {
      const int other = pattern_.indices()[slot];
      const double pull = couplings_.strength[slot] * couplings_.weight[other];
      if (aggregates[other] == Aggregates::none || pull <= hardest) continue;
      if (must_be_strong && !is_strong(node, slot)) continue;
      best = aggregates[other];
      hardest = pull;
    }
    return best;
  }

  const Pattern& pattern_;
  const Couplings& couplings_;
  double threshold_;
  Aggregates result_;
};

}  // namespace

Aggregates aggregate(const Pattern& pattern, const Couplings& couplings, double threshold) {
  return Aggregation(pattern, couplings, threshold).run();
}

}  // namespace lacuna::detail::amg
