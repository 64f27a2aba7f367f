#pragma once

#include <deque>
#include <mutex>

#include "runtime/cpu/array_copies.hpp"
#include "runtime/module/module.hpp"

namespace lacuna::detail {

/// What one thread at a time needs to run a task that has tiles or long sums.
struct TileWorker {
  /// For one of the task's plans.
  struct Part {
    TileCache cache;
    ArrayCopy copy;
    std::byte* own_array = nullptr;  ///< the first worker's may be the real array
  };

  std::deque<Part> parts;    ///< at least one for each plan
  std::vector<Word> inputs;  ///< the task's, with the addresses of these parts
  LongSums long_sums;
  bool is_busy = false;
};

/// A context's spare workers, which keep their memory from launch to launch unless it is large.
class TileMemory {
 public:
  explicit TileMemory(ContextState& context) : context_(context) {}

  [[nodiscard]] std::unique_ptr<TileWorker> take();
  void give_back(std::unique_ptr<TileWorker> worker);
  [[nodiscard]] TileLocks& locks() { return locks_; }

 private:
  TileLocks locks_;
  ContextState& context_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<TileWorker>> spare_;
};

/// The workers of one run of a task. Their tiles stay open from one piece of the loop to the next.
class TiledRun {
 public:
  /// `workers` is an empty list to keep them in.
  TiledRun(const Task& task, std::span<const Word> inputs, const TileCache::Setting& setting,
           std::vector<std::unique_ptr<TileWorker>>& workers);
  TiledRun(const TiledRun&) = delete;
  TiledRun& operator=(const TiledRun&) = delete;
  /// Even a run that has failed restores what it has drained, since the cells may have held that before the loop.
  ~TiledRun();

  /// Calls `run` with inputs that no other thread is using, for that many iterations. Throws MemoryError.
  void run_piece(std::int64_t iterations, const std::function<void(std::span<const Word>)>& run);
  /// Adds what is left in the tiles to the real cells. Throws MemoryError.
  void finish();

 private:
  TileWorker& claim_worker();
  void prepare(TileWorker& worker, bool is_first);
  [[nodiscard]] std::byte* real_array(const TilePlan& plan) const;
  void merge_copies(std::size_t index);

  const Task& task_;
  std::span<const Word> inputs_;
  TileCache::Setting setting_;
  TileMemory& memory_;
  std::uint64_t has_own_arrays_ = 0;  // a bit for each of the first plans
  std::mutex mutex_;
  std::vector<std::unique_ptr<TileWorker>>& workers_;
};

}  // namespace lacuna::detail
