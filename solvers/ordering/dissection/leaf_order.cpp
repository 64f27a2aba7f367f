// A leaf is small enough to eliminate explicitly, with a row of bits for each vertex's neighbors.
#include "solvers/ordering/dissection/leaf_order.hpp"

#include <algorithm>
#include <bit>
#include <climits>

#include "core/platform/processor.hpp"

namespace lacuna::detail {
namespace {

/// Numbers vertices from 0 in the order in which they are first seen.
class Numbering {
 public:
  explicit Numbering(std::size_t most)
      : table_(std::bit_ceil(2 * most + 2)), shift_(std::countl_zero(table_.size() - 1)) {}

  [[nodiscard]] int count() const { return count_; }

  int operator()(int vertex) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    std::size_t slot = vertex * golden_ratio >> shift_;
    while (table_[slot].vertex != vertex && table_[slot].vertex >= 0) slot = (slot + 1) & (table_.size() - 1);
    if (table_[slot].vertex < 0) table_[slot] = {vertex, count_++};
    return table_[slot].number;
  }

 private:
  struct Entry {
    int vertex = -1;
    int number = 0;
  };

  std::vector<Entry> table_;
  int shift_;
  int count_ = 0;
};

class LeafElimination {
 public:
  LeafElimination(const WeightedGraph& graph, std::span<const int> vertices)
      : size_(static_cast<int>(vertices.size())), keys_(size_) {
    std::size_t edges = 0;
    for (const int vertex : vertices) edges += graph[vertex].size();
    Numbering number(size_ + edges);
    for (const int vertex : vertices) number(vertex);
    std::vector<int> neighbors;
    neighbors.reserve(edges);
    for (const int vertex : vertices) {
      for (const int neighbor : graph[vertex]) neighbors.push_back(number(neighbor));
    }
    words_ = (number.count() + word_bits - 1) / word_bits;
    bits_.resize(std::int64_t{size_} * words_);
    const int* next = neighbors.data();
    for (int own = 0; own < size_; ++own) {
      const auto degree = static_cast<int>(graph[vertices[own]].size());
      for (const int* end = next + degree; next < end; ++next) row(own)[*next / word_bits] |= bit(*next);
      row(own)[own / word_bits] |= bit(own);
      keys_[own] = key_of(own, degree, 0);
    }
  }

  /// Calls `emit` with each vertex's place in the leaf, in the order of elimination.
  template <class Emit>
  void run(const Emit& emit) {
    for (;;) {
      std::uint32_t least = eliminated;
      for (const std::uint32_t key : keys_) least = std::min(least, key);
      if (least == eliminated) return;
      eliminate(static_cast<int>(least % key_step), emit);
    }
  }

 private:
  static constexpr int word_bits = 64;
  static constexpr std::uint32_t key_step = 1 << 11;
  static_assert(largest_leaf <= key_step);
  static constexpr std::uint32_t eliminated = UINT32_MAX;

  static std::uint64_t bit(int vertex) { return std::uint64_t{1} << vertex % word_bits; }
  std::uint64_t* row(int vertex) { return bits_.data() + std::int64_t{vertex} * words_; }

  /// Orders by the pairs of neighbors that are not known to be joined already, as those of one clique are.
  static std::uint32_t key_of(int vertex, std::int64_t degree, std::int64_t in_clique) {
    const std::int64_t fill = (degree * (degree - 1) - in_clique * (in_clique - 1)) / 2;
    return static_cast<std::uint32_t>(std::min<std::int64_t>(fill, eliminated / key_step - 1)) * key_step + vertex;
  }

  template <class Emit>
  void eliminate(int pivot, const Emit& emit) {
    const int words = words_;
    std::uint64_t* clique = row(pivot);
    members_.clear();
    for (int word = 0; word * word_bits < size_; ++word) {
      for (std::uint64_t rest = clique[word]; rest != 0; rest &= rest - 1) {
        const int member = word * word_bits + std::countr_zero(rest);
        if (member < size_) members_.push_back(member);
      }
    }
    // A member with no neighbor outside the clique goes along with the pivot, at no cost.
    gone_.clear();
    outside_.clear();
    for (const int member : members_) {
      const std::uint64_t* own = row(member);
      int outside = 0;
      for (int word = 0; word < words; ++word) outside += std::popcount(own[word] & ~clique[word]);
      outside_.push_back(outside);
      if (outside == 0) gone_.push_back(member);
    }
    int clique_size = -static_cast<int>(gone_.size());
    for (int word = 0; word < words; ++word) clique_size += std::popcount(clique[word]);
    for (std::size_t k = 0; k < members_.size(); ++k) {
      if (outside_[k] == 0) continue;
      std::uint64_t* own = row(members_[k]);
      for (int word = 0; word < words; ++word) own[word] |= clique[word];
      for (const int other : gone_) own[other / word_bits] &= ~bit(other);
      keys_[members_[k]] = key_of(members_[k], outside_[k] + clique_size - 1, clique_size - 1);
    }
    for (const int member : gone_) {
      keys_[member] = eliminated;
      emit(member);
    }
  }

  int size_;
  int words_ = 0;
  std::vector<std::uint64_t> bits_;  // each vertex is its own neighbor
  std::vector<std::uint32_t> keys_;
  // Of the current pivot's clique.
  std::vector<int> members_;
  std::vector<int> outside_;
  std::vector<int> gone_;
};

}  // namespace

void order_leaf(const WeightedGraph& graph, std::span<int> vertices) {
  const std::vector<int> unordered(vertices.begin(), vertices.end());
  LeafElimination elimination(graph, unordered);
  int* next = vertices.data();
  run_widely([&] { elimination.run([&](int place) { *next++ = unordered[place]; }); });
}

}  // namespace lacuna::detail
