#pragma once

#include <map>

#include "tape/data/datum.hpp"

namespace lacuna::detail {

/// Notices when the host writes to borrowed memory between two operations. Nothing announces such a write, so this
/// keeps hashes of the memory. It covers differentiable arrays, and in a checkpoint all arrays.
class BorrowedWatch {
 public:
  /// Call this before an operation that uses `count` positions from `first` on, or by default all. Throws UsageError if
  /// the host has changed those positions since the last operation.
  void before(const Touch& touch, bool replaces_all = false, std::int64_t first = 0, std::int64_t count = 0);
  /// Call this once the operation has written.
  void after();

  /// Accepts whatever the host writes to the array before its next use.
  void excuse(const ArrayState& array) { watched_.erase(array.serial()); }
  /// Calls `body`, the first run of a checkpoint's steps, while watching all borrowed arrays.
  void covering_all(const std::function<void()>& body);

 private:
  struct Watched {
    std::shared_ptr<ArrayState> array;
    std::vector<std::uint64_t> hashes{};  ///< one for each chunk
  };

  struct Chunks {
    std::int64_t begin;
    std::int64_t end;
  };

  [[nodiscard]] static bool is_unchanged(const Watched& watched, Chunks chunks);

  std::map<std::uint64_t, Watched> watched_;
  std::vector<std::pair<std::uint64_t, Chunks>> being_written_;
  int open_checkpoints_ = 0;
};

}  // namespace lacuna::detail
