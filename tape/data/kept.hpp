#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace lacuna::detail {

class ArrayState;

/// Something that a tape keeps.
struct Kept {
  std::string what;
  std::int64_t bytes;
  const void* identity = nullptr;  ///< set if several steps may share the object
};

/// How many references to each array a tape holds.
using ShareCounts = std::map<const ArrayState*, long>;

}  // namespace lacuna::detail
