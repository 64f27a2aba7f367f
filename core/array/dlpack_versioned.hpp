// DLPack 1.0's versioned tensor. Its layout is fixed for that major version, and Debian 12's header is older.
#pragma once

#include <dlpack/dlpack.h>

#include <cstdint>

#ifndef DLPACK_MAJOR_VERSION
struct DLPackVersion {
  std::uint32_t major;
  std::uint32_t minor;
};

struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace lacuna::detail {

inline constexpr DLPackVersion dlpack_version{1, 0};
inline constexpr std::uint64_t dlpack_read_only = 1;

}  // namespace lacuna::detail
