#include "tape/data/slabs.hpp"

namespace lacuna::detail {

bool Slabs::suit(const ArrayState& array) {
  constexpr std::int64_t fewest_bytes = 4096;
  return !array.is_borrowed() && !array.is_token() && array.size() * array.layout().bytes >= fewest_bytes;
}

bool Slabs::add(Slab slab, const ArrayState& array) {
  constexpr std::size_t most_slabs = 64;
  if (slab.size() == 0) return true;
  std::erase_if(list_, [&](const Slab& known) {
    const std::int64_t first = std::min(known.first, slab.first);
    const std::int64_t end = std::max(known.first + known.length, slab.first + slab.length);
    if (known.period != slab.period || end - first > known.length + slab.length) return false;
    slab.first = first;
    slab.length = end - first;
    return true;
  });
  list_.push_back(slab);
  std::int64_t size = 0;
  for (const Slab& each : list_) size += each.size();
  return list_.size() <= most_slabs && size <= array.size() / 2;
}

}  // namespace lacuna::detail
