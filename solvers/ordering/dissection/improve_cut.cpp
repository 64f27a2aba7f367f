// Fiduccia and Mattheyses' method for a vertex separator (Ashcraft and Liu, 1994). A vertex that leaves the separator
// for one half pulls its neighbors in the other half in. A pass moves toward one half only, takes losing moves too, and
// is then undone back to its best state.
#include <algorithm>

#include "solvers/ordering/dissection/cut.hpp"

namespace lacuna::detail {
namespace {

class CutImprover {
 public:
  CutImprover(const WeightedGraph& graph, Cut& cut) : graph_(graph), cut_(cut), gains_(graph.size()) {}

  /// Returns whether the cost fell.
  bool pass(int to) {
    const int from = 1 - to;
    const auto patience =
        std::clamp(2 * static_cast<int>(cut_.separator_vertices.size()), least_patience, most_patience);
    queue_.clear();
    changes_.clear();
    for (const int vertex : cut_.separator_vertices) {
      int gain = graph_.weights[vertex];
      for (const int neighbor : graph_[vertex]) gain -= cut_.parts[neighbor] == from ? graph_.weights[neighbor] : 0;
      offer(vertex, gain);
    }

    double best_cost = cut_.cost();
    std::size_t best_changes = 0;
    for (int losses = 0; !queue_.empty() && losses < patience;) {
      std::ranges::pop_heap(queue_, {}, &Candidate::priority);
      const int vertex = queue_.back().vertex;
      queue_.pop_back();
      if (cut_.parts[vertex] != separator) continue;  // gains only rise, so an outdated entry comes after the move
      move(vertex, to);
      const double cost = cut_.cost();
      ++losses;
      if (cost > hopeless * best_cost && losses > least_patience) break;
      if (!(cost < best_cost)) continue;
      best_cost = cost;
      best_changes = changes_.size();
      losses = 0;
    }

    for (; changes_.size() > best_changes; changes_.pop_back()) {
      const int vertex = changes_.back();
      set_part(vertex, cut_.parts[vertex] == separator ? from : separator);
    }
    relist_separator();
    return best_changes > 0;
  }

 private:
  // A pass ends after some moves that bring no gain, or sooner if the cost has risen by this factor.
  static constexpr int least_patience = 10;
  static constexpr int most_patience = 300;
  static constexpr double hopeless = 1.2;

  struct Candidate {
    std::int64_t priority;
    int vertex;
  };

  /// Of equal gains the latest wins, so that a pass follows one front across a plateau.
  void offer(int vertex, int gain) {
    gains_[vertex] = gain;
    queue_.push_back({gain * (std::int64_t{1} << 32) + ++offers_, vertex});
    std::ranges::push_heap(queue_, {}, &Candidate::priority);
  }

  void set_part(int vertex, int part) {
    cut_.weights[cut_.parts[vertex]] -= graph_.weights[vertex];
    cut_.weights[part] += graph_.weights[vertex];
    cut_.parts[vertex] = static_cast<std::uint8_t>(part);
  }

  void move(int vertex, int to) {
    const int from = 1 - to;
    set_part(vertex, to);
    changes_.push_back(vertex);
    const std::uint8_t* parts = cut_.parts.data();
    for (const int pulled : graph_[vertex]) {
      if (parts[pulled] != from) continue;
      set_part(pulled, separator);
      changes_.push_back(pulled);
      const int weight = graph_.weights[pulled];
      int gain = weight;
      for (const int neighbor : graph_[pulled]) {
        gain -= parts[neighbor] == from ? graph_.weights[neighbor] : 0;
        if (parts[neighbor] == separator) offer(neighbor, gains_[neighbor] + weight);
      }
      offer(pulled, gain);
    }
  }

  /// A vertex enters the separator at most once in a pass, and never after it has left.
  void relist_separator() {
    std::vector<int>& listed = cut_.separator_vertices;
    listed.insert(listed.end(), changes_.begin(), changes_.end());
    std::erase_if(listed, [&](int vertex) { return cut_.parts[vertex] != separator; });
  }

  const WeightedGraph& graph_;
  Cut& cut_;
  std::vector<int> gains_;
  std::vector<Candidate> queue_;
  std::vector<int> changes_;
  std::uint32_t offers_ = 0;
};

}  // namespace

void improve_cut(const WeightedGraph& graph, Cut& cut) {
  constexpr int most_passes = 12;
  CutImprover improver(graph, cut);
  int to = cut.weights[0] <= cut.weights[1] ? 0 : 1;
  for (int pass = 0; pass < most_passes; ++pass, to = 1 - to) {
    if (!improver.pass(to) && pass > 0) return;
  }
}

}  // namespace lacuna::detail
