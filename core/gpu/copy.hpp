#pragma once

#include <cstddef>
#include <cstdint>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

class Gpu;

/// `count` pieces of `bytes` each. A source stride of 0 repeats one piece.
struct StridedCopy {
  const std::byte* source;
  std::int64_t source_stride;
  std::byte* target;
  std::int64_t target_stride;
  std::int64_t count;
  int bytes;
};

/// Within the GPU's memory. The pieces do not overlap.
LACUNA_EXPORT void copy_on_gpu(Gpu& gpu, const StridedCopy& copy);

}  // namespace lacuna::detail
