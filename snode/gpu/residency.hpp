// A tree of a CUDA context is current on the card, on the host, or on both.
//
// The host reaches a cell on the card through a small launch, which takes about as long as copying a few hundred
// kilobytes. It goes on doing so until that has cost as much as moving the tree, and then moves the tree. So neither a
// probe in each frame nor a loop over a million cells costs more than about twice what the better choice would.
#pragma once

#include <optional>
#include <shared_mutex>

#include "core/gpu/gpu.hpp"
#include "snode/tree_storage.hpp"

namespace lacuna::detail {

enum class Use { read, write };

/// Callers hold a Gpu::Turn, except for `visit_host`.
class Residency {
 public:
  Residency(TreeStorage& host, GpuTree& card) : host_(host), card_(card) {}

  /// Throws MemoryError, and then leaves the tree on the host.
  void bring_to_card(Use use);
  /// For a caller that overwrites the whole of the card's copy.
  void forget_host();

  /// If the host's copy serves for this use, a lock that keeps it so. Otherwise one that owns nothing.
  [[nodiscard]] std::shared_lock<std::shared_mutex> visit_host(Use use) const;
  /// Readies the card for an access that moves `bytes`, and returns true; or else readies the host.
  [[nodiscard]] bool choose_card(Use use, std::int64_t bytes);

 private:
  [[nodiscard]] bool host_serves(Use use) const { return is_on_host_ && (use == Use::read || !is_on_card_); }
  [[nodiscard]] HashTable* table_of(int pool) const;
  void upload();
  void download();
  void free_host();

  TreeStorage& host_;
  GpuTree& card_;
  /// Shared by those who use the host's copy. The flags change only under both the Turn and this.
  mutable std::shared_mutex mutex_;
  bool is_on_card_ = true;
  bool is_on_host_ = false;
  std::int64_t spent_ = 0;    // on small accesses, as the bytes that could have been copied in that time
  bool was_written_ = false;  // by one of those
};

/// While this lives, the host may read or write some cells of a tree: through `card()`, or if that is null, through the
/// TreeStorage. Threads may have one each for the same tree.
class LACUNA_EXPORT TreeAccess {
 public:
  /// In place of `bytes`, for work that only the host can do.
  static constexpr std::int64_t host_only = INT64_MAX;

  /// Throws the fault of an earlier kernel if it moves the tree, and MemoryError only for `host_only`.
  TreeAccess(const TreeStorage& tree, Use use, std::int64_t bytes = 0) {
    if (tree.gpu() != nullptr) enter(*tree.gpu(), use, bytes);
  }

  [[nodiscard]] GpuTree* card() const { return card_; }

 private:
  void enter(GpuTree& tree, Use use, std::int64_t bytes);

  GpuTree* card_ = nullptr;
  std::optional<Gpu::Turn> turn_;
  std::shared_lock<std::shared_mutex> visit_;
};

/// While this lives, a tree of a CUDA context is current on the card, and the card is this thread's.
class LACUNA_EXPORT OnCard {
 public:
  OnCard(const TreeStorage& tree, Use use);

  [[nodiscard]] GpuTree& operator*() const { return tree_; }
  [[nodiscard]] GpuTree* operator->() const { return &tree_; }

 private:
  Gpu::Turn turn_;
  GpuTree& tree_;
};

}  // namespace lacuna::detail
