#include "core/spare_mappings.hpp"

#include <algorithm>
#include <utility>

#include "core/platform/virtual_memory.hpp"

namespace lacuna::detail {

void SpareMappings::unmap(Mapping& mapping) {
  if (mapping.data != nullptr) unmap_pages(mapping.data, mapping.bytes);
  bytes_ -= std::exchange(mapping, {}).bytes;
}

void SpareMappings::put(std::byte* data, std::int64_t bytes) noexcept {
  if (bytes > capacity_) return unmap_pages(data, bytes);
  const std::scoped_lock lock(mutex_);
  for (Mapping& old : mappings_) {
    if (bytes_ + bytes > capacity_) unmap(old);
  }
  auto* gap = std::ranges::find(mappings_, nullptr, &Mapping::data);
  if (gap == mappings_.end()) unmap(*(gap = mappings_.begin()));
  std::rotate(gap, gap + 1, mappings_.end());
  mappings_.back() = {data, bytes};
  bytes_ += bytes;
}

std::byte* SpareMappings::take(std::int64_t bytes) {
  const std::scoped_lock lock(mutex_);
  auto* const found = std::ranges::find(mappings_, bytes, &Mapping::bytes);
  if (found == mappings_.end()) return nullptr;
  bytes_ -= bytes;
  return std::exchange(*found, {}).data;
}

void SpareMappings::clear() {
  const std::scoped_lock lock(mutex_);
  for (Mapping& mapping : mappings_) unmap(mapping);
}

}  // namespace lacuna::detail
