#include "core/gpu/driver.hpp"

#include <array>

#include "core/fail.hpp"

namespace lacuna::detail {

void Driver::check(CUresult result, std::string_view action) const {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) fail<MemoryError>("CUDA failed to {}: the card is out of memory", action);
  const char* name = nullptr;
  const char* text = nullptr;
  if (cuGetErrorName(result, &name) != CUDA_SUCCESS || cuGetErrorString(result, &text) != CUDA_SUCCESS) {
    fail<DeviceError>("CUDA failed to {}: error {}", action, fmt::underlying(result));
  }
  fail<DeviceError>("CUDA failed to {}: {} ({})", action, text, name);
}

CudaDevice::CudaDevice(const Driver& driver, const CudaOptions& options) : driver_(driver) {
  start_driver();
  choose(options);
  read_properties();
  if (context_ != nullptr) return;
  driver_.check(driver_.cuDevicePrimaryCtxRetain(&context_, device_), "open the card");
  holds_primary_ = true;
}

CudaDevice::~CudaDevice() {
  if (holds_primary_) driver_.cuDevicePrimaryCtxRelease(device_);
}

void CudaDevice::start_driver() const {
  const CUresult started = driver_.cuInit(0);
  if (started == CUDA_ERROR_NO_DEVICE) fail<DeviceError>("cannot use CUDA: the driver finds no GPU");
  if (started == CUDA_ERROR_STUB_LIBRARY) {
    fail<DeviceError>("cannot use CUDA: libcuda.so.1 is the toolkit's stub, not a driver; check LD_LIBRARY_PATH");
  }
  driver_.check(started, "start");

  // A driver compiles only the PTX of toolkits up to its own version.
  int version = 0;
  driver_.check(driver_.cuDriverGetVersion(&version), "give its version");
  if (version >= CUDA_VERSION) return;
  const auto text = [](int number) { return fmt::format("{}.{}", number / 1000, number % 1000 / 10); };
  fail<DeviceError>("cannot use CUDA: the driver is for CUDA {} and Lacuna was built with {}; update the driver",
                    text(version), text(CUDA_VERSION));
}

void CudaDevice::choose(const CudaOptions& options) {
  context_ = static_cast<CUcontext>(options.context);
  auto* const stream = static_cast<CUstream>(options.stream);
  if (stream == CU_STREAM_PER_THREAD) fail("cuda.stream is the per-thread stream, which cannot order a context's work");
  if (stream != nullptr && stream != CU_STREAM_LEGACY) {
    CUcontext owner = nullptr;
    driver_.check(driver_.cuStreamGetCtx(stream, &owner), "use cuda.stream");
    if (context_ != nullptr && context_ != owner) fail("cuda.stream does not belong to cuda.context");
    context_ = owner;
  }
  if (context_ != nullptr) {
    driver_.check(driver_.cuCtxPushCurrent(context_), "use cuda.context");
    const CUresult found = driver_.cuCtxGetDevice(&device_);
    driver_.cuCtxPopCurrent(&context_);
    return driver_.check(found, "use cuda.context");
  }
  int count = 0;
  driver_.check(driver_.cuDeviceGetCount(&count), "count the cards");
  if (options.ordinal >= count) {
    fail<DeviceError>("cannot use CUDA: cuda.ordinal is {}, and the driver finds {} GPUs", options.ordinal, count);
  }
  driver_.check(driver_.cuDeviceGet(&device_, options.ordinal), "find the card");
}

void CudaDevice::read_properties() {
  constexpr std::string_view action = "describe the card";
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    driver_.check(driver_.cuDeviceGetAttribute(&value, which, device_), action);
    return value;
  };
  std::array<char, 256> name{};
  driver_.check(driver_.cuDeviceGetName(name.data(), name.size() - 1, device_), action);
  std::size_t bytes = 0;
  driver_.check(driver_.cuDeviceTotalMem(&bytes, device_), action);
  properties_ = {name.data(), static_cast<std::int64_t>(bytes), device_};
  shares_page_tables_ = attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) != 0;

  const int major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  const int minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  if (std::pair(major, minor) >= std::pair(7, 5)) return;
  fail<DeviceError>("cannot use CUDA: {} has compute capability {}.{}, and Lacuna needs 7.5 or later", properties_.name,
                    major, minor);
}

}  // namespace lacuna::detail
