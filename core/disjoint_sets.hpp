#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

namespace lacuna::detail {

/// Union-find over the numbers from 0. A set is named by its least member.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

  int find(int member) {
    for (; parents_[member] != member; member = parents_[member]) parents_[member] = parents_[parents_[member]];
    return member;
  }

  void unite(int a, int b) {
    const int first = find(a);
    const int second = find(b);
    parents_[std::max(first, second)] = std::min(first, second);
  }

 private:
  std::vector<int> parents_;
};

}  // namespace lacuna::detail
