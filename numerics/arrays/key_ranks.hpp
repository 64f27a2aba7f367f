// A radix sort orders unsigned integers. This maps any number to one, its rank, and keeps their order.
//
// The host and the GPU share this arithmetic.
#pragma once

#include <cstdint>

#include <lacuna/core/scalar_type.hpp>

namespace lacuna::detail {

class KeyRanks {
 public:
  constexpr KeyRanks(const void* keys, ScalarType type) : keys_(keys), bytes_(size_of(type)) {
    const bool is_signed = type == ScalarType::i8 || type == ScalarType::i16 || type == ScalarType::i32 ||
                           type == ScalarType::i64 || is_float(type);
    if (is_signed) sign_ = std::uint64_t{1} << (bits() - 1);
    if (is_float(type)) infinity_ = type == ScalarType::f32 ? 0x7f80'0000 : 0x7ff0'0000'0000'0000;
  }

  /// Every rank is below 2^bits.
  [[nodiscard]] constexpr int bits() const { return 8 * bytes_; }

  /// The two zeros have one rank, and every NaN has the highest.
  [[nodiscard]] constexpr std::uint64_t operator[](std::int64_t index) const {
    const std::uint64_t key = bits_of(index);
    if (infinity_ == 0) return key ^ sign_;
    const std::uint64_t magnitude = key & ~sign_;
    if (magnitude > infinity_) return sign_ | (sign_ - 1);
    return (key & sign_) != 0 ? sign_ - magnitude : sign_ + magnitude;
  }

 private:
  [[nodiscard]] constexpr std::uint64_t bits_of(std::int64_t index) const {
    if (bytes_ == 4) return static_cast<const std::uint32_t*>(keys_)[index];
    if (bytes_ == 8) return static_cast<const std::uint64_t*>(keys_)[index];
    if (bytes_ == 2) return static_cast<const std::uint16_t*>(keys_)[index];
    return static_cast<const std::uint8_t*>(keys_)[index];
  }

  const void* keys_;
  int bytes_;
  std::uint64_t sign_ = 0;      // none for an unsigned integer
  std::uint64_t infinity_ = 0;  // none for an integer
};

}  // namespace lacuna::detail
