// A tree of a CUDA context is current on the GPU, on the host, or on both.
//
// The host reaches a cell on the GPU through a small launch, which takes about as long as copying a few hundred
// kilobytes. Once such launches have cost as much as moving the whole tree would, the tree moves to the host. So
// neither a probe in each frame nor a loop over a million cells costs more than about twice the better choice.
#pragma once

#include <optional>
#include <shared_mutex>

#include "core/gpu/gpu.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

enum class Use { read, write };

/// Callers hold a Gpu::Lock, except for `visit_host`.
class Residency {
 public:
  Residency(TreeStorage& host, GpuTree& device) : host_(host), device_(device) {}

  /// Throws MemoryError, and then leaves the tree on the host.
  void bring_to_gpu(Use use);
  /// For a caller that overwrites the whole of the GPU's copy.
  void forget_host();

  /// If the host's copy can serve this use, returns a lock that keeps the copy valid. Otherwise the lock owns nothing.
  [[nodiscard]] std::shared_lock<std::shared_mutex> visit_host(Use use) const;
  /// Chooses where an access that moves `bytes` happens, and makes that copy current. Returns true for the GPU.
  [[nodiscard]] bool choose_gpu(Use use, std::int64_t bytes);

 private:
  [[nodiscard]] bool host_serves(Use use) const { return is_on_host_ && (use == Use::read || !is_on_gpu_); }
  [[nodiscard]] HashTable* table_of(int pool) const;
  void upload();
  void download();
  void free_host();

  TreeStorage& host_;
  GpuTree& device_;
  /// Shared by those who use the host's copy. The flags change only under both the Gpu::Lock and this mutex.
  mutable std::shared_mutex mutex_;
  bool is_on_gpu_ = true;
  bool is_on_host_ = false;
  std::int64_t spent_ = 0;    // the cost of small accesses so far, in bytes that could have been copied
  bool was_written_ = false;  // by one of those small accesses
};

/// While this lives, the host may read or write some cells of a tree: through `gpu_tree()`, or if that is null, through
/// the TreeStorage. Threads may have one each for the same tree.
class LACUNA_EXPORT TreeAccess {
 public:
  /// In place of `bytes`, for work that only the host can do.
  static constexpr std::int64_t host_only = INT64_MAX;

  /// Throws the fault of an earlier kernel if it moves the tree, and MemoryError only for `host_only`.
  TreeAccess(const TreeStorage& tree, Use use, std::int64_t bytes = 0) {
    if (tree.gpu() != nullptr) enter(*tree.gpu(), use, bytes);
  }

  [[nodiscard]] GpuTree* gpu_tree() const { return gpu_tree_; }

 private:
  void enter(GpuTree& tree, Use use, std::int64_t bytes);

  GpuTree* gpu_tree_ = nullptr;
  std::optional<Gpu::Lock> gpu_lock_;
  std::shared_lock<std::shared_mutex> visit_;
};

/// While an OnGpu lives, a tree of a CUDA context is current on the GPU, and this thread holds the GPU's lock.
class LACUNA_EXPORT OnGpu {
 public:
  OnGpu(const TreeStorage& tree, Use use);

  [[nodiscard]] GpuTree& operator*() const { return tree_; }
  [[nodiscard]] GpuTree* operator->() const { return &tree_; }

 private:
  Gpu::Lock gpu_lock_;
  GpuTree& tree_;
};

}  // namespace lacuna::detail
