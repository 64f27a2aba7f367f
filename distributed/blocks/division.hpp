#pragma once

#include <memory>

#include "distributed/blocks/partition.hpp"

namespace lacuna::detail::distributed {

class Part;
using Parts = std::vector<std::shared_ptr<Part>>;

/// The trees whose blocks cover the same cells, and their one partition. A sweep over one of them finds its own cell of
/// any other on the same rank.
///
/// Only the cluster's thread uses a division. A tree may die on any thread, so it never takes itself off the list.
class Division {
 public:
  struct Shape {
    int axes;
    Cell cells_in_block;  ///< of the finest node
    Cell origin;

    bool operator==(const Shape&) const = default;
  };

  Division(const Shape& of_blocks, int ranks) : shape(of_blocks), partition(ranks) {}

  void add(const std::shared_ptr<Part>& tree) {
    std::erase_if(trees_, [](const std::weak_ptr<Part>& each) { return each.expired(); });
    trees_.push_back(tree);
  }

  void remove(const std::shared_ptr<Part>& tree) {
    std::erase_if(trees_, [&](const std::weak_ptr<Part>& each) { return each.lock() == tree; });
  }

  /// Those that are alive, and stay so while the result is held.
  [[nodiscard]] Parts trees() const {
    Parts alive;
    for (const std::weak_ptr<Part>& each : trees_) {
      if (std::shared_ptr<Part> tree = each.lock()) alive.push_back(std::move(tree));
    }
    return alive;
  }

  Shape shape;
  Partition partition;

 private:
  std::vector<std::weak_ptr<Part>> trees_;
};

}  // namespace lacuna::detail::distributed
