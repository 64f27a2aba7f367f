// A host can use CUDA beside a Lacuna that was built without the toolkit, so this needs none of NVIDIA's headers.
#include "core/gpu/host_access.hpp"

#include <array>
#include <cstdint>

#include "core/platform/shared_library.hpp"

namespace lacuna::detail {
namespace {

// From the driver's binary interface.
using GetPointerAttributes = int(unsigned count, int* attributes, void** answers, std::uint64_t address);
constexpr int memory_type_attribute = 2;
constexpr int is_managed_attribute = 8;
constexpr unsigned device_memory_type = 2;

bool is_only_on_a_gpu(const void* address) {
  const std::shared_ptr<void> symbol = find_in_loaded_library("libcuda.so", 1, "cuPointerGetAttributes");
  auto* const describe = reinterpret_cast<GetPointerAttributes*>(symbol.get());
  if (describe == nullptr) return false;

  unsigned memory_type = 0;
  unsigned is_managed = 0;
  std::array attributes{memory_type_attribute, is_managed_attribute};
  std::array<void*, 2> answers{&memory_type, &is_managed};
  // A driver that has not been started fails here, and has allocated nothing.
  const int error =
      describe(attributes.size(), attributes.data(), answers.data(), reinterpret_cast<std::uintptr_t>(address));
  return error == 0 && memory_type == device_memory_type && is_managed == 0;
}

}  // namespace

std::string objection_on_host(const void* address) {
  if (!is_only_on_a_gpu(address)) return {};
  return "it is memory of a GPU, which a CPU context cannot reach; use a context with Device::cuda, or copy it to the "
         "host";
}

}  // namespace lacuna::detail
