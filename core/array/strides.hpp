// What an array's `stride` means. For the number at byte `offset` of the element at `position`:
//
//   positive  Interleaved storage. The number is at `position * stride + offset`.
//   0         Separate storage. The number is at `offset * capacity + position * (the number's size)`.
//   negative  Foreign memory with a step of its own for each axis; one of the two constants below.
#pragma once

#include <cstdint>

namespace lacuna::detail {

/// The step of the last axis is an element's size.
inline constexpr std::int64_t packed_rows = -1;
/// Nothing is known about the steps.
inline constexpr std::int64_t any_steps = -2;

}  // namespace lacuna::detail
