#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace lacuna::detail {

/// The item's position in the list. An item that is not there yet is appended first.
template <class T>
std::int64_t position_in(std::vector<T>& list, const T& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
  return std::ranges::find(list, item) - list.begin();
}

}  // namespace lacuna::detail
