#pragma once

#include <cstdint>

namespace lacuna::detail {

/// A number that looks random but depends only on `key`. With no generator to share, threads cannot change a result.
constexpr std::uint32_t scramble(std::uint32_t key) {
  constexpr std::uint32_t golden_ratio = 0x9e3779b9;
  constexpr std::uint32_t root_of_two = 0x6a09e667;
  key = (key + 1) * golden_ratio;
  key = (key ^ key >> 15) * root_of_two;
  key = (key ^ key >> 13) * golden_ratio;
  return key ^ key >> 16;
}

}  // namespace lacuna::detail
