#pragma once

#include <algorithm>
#include <bit>
#include <string>

namespace lacuna::testing {

/// The bytes of the numbers, one after another.
template <class... Numbers>
std::string binary(std::endian order, Numbers... numbers) {
  const auto bytes_of = [&](auto number) {
    std::string bytes(reinterpret_cast<const char*>(&number), sizeof number);
    if (order != std::endian::native) std::ranges::reverse(bytes);
    return bytes;
  };
  return (std::string() + ... + bytes_of(numbers));
}

}  // namespace lacuna::testing
