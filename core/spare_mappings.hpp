// A loop that makes a large temporary array in each step would have the system zero fresh pages each time, which takes
// longer than most work on them. So the last few mappings that were freed are kept, for requests of the same size.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

/// Safe from any thread.
class LACUNA_EXPORT SpareMappings {
 public:
  explicit SpareMappings(std::int64_t capacity) : capacity_(capacity) {}
  SpareMappings(const SpareMappings&) = delete;
  SpareMappings& operator=(const SpareMappings&) = delete;
  ~SpareMappings() { clear(); }

  /// Takes over a mapping, and unmaps the oldest ones if they no longer fit.
  void put(std::byte* data, std::int64_t bytes) noexcept;
  /// A mapping with undefined contents, or null if none has this size.
  [[nodiscard]] std::byte* take(std::int64_t bytes);
  void clear();

  [[nodiscard]] std::int64_t bytes() const { return bytes_; }

 private:
  struct Mapping {
    std::byte* data = nullptr;
    std::int64_t bytes = 0;
  };

  void unmap(Mapping& mapping);

  std::int64_t capacity_;
  std::atomic<std::int64_t> bytes_ = 0;
  std::mutex mutex_;
  std::array<Mapping, 4> mappings_;  // the oldest first, with gaps
};

}  // namespace lacuna::detail
