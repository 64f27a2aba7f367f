#pragma once

#include <memory>

#include "solvers/direct/dense/panel.hpp"
#include "solvers/direct/native/block_pool.hpp"
#include "solvers/direct/native/extend_add.hpp"

namespace lacuna::detail {

/// The memory that a multifrontal factorization works in. It suits any analysis, and grows as needed.
template <class T>
struct FrontMemory {
  /// That of one thread.
  struct Own {
    Workbench<T> bench;
    Buffer<T> stack{};
    Buffer<int> row_in_front{};  ///< For each position in the current front.
    std::vector<ExtendAdd> extensions{};
  };

  explicit FrontMemory(std::shared_ptr<MemoryBudget> memory) : blocks(std::move(memory)) {}

  void release() {
    blocks.set_keeping(false);
    workers.clear();
  }

  BlockPool<T> blocks;
  std::vector<std::unique_ptr<Own>> workers;
  bool has_served = false;
};

}  // namespace lacuna::detail
