#pragma once

#include <cuda.h>

#include <bit>
#include <stdexcept>
#include <vector>

#include "core/platform/shared_library.hpp"

namespace lacuna::testing {

inline void check(CUresult result) {
  if (result != CUDA_SUCCESS) throw std::runtime_error("the test's own call of CUDA gave " + std::to_string(result));
}

/// The driver, as a program that links Lacuna calls it for itself.
struct HostDriver {
  HostDriver() { check(cuInit(0)); }

  [[nodiscard]] CUcontext current_context() const {
    CUcontext context = nullptr;
    check(cuCtxGetCurrent(&context));
    return context;
  }

  [[nodiscard]] int gpu_count() const {
    int count = 0;
    check(cuDeviceGetCount(&count));
    return count;
  }

  detail::SharedLibrary library{"libcuda.so.1", "the NVIDIA driver"};
  LACUNA_IMPORT(cuInit);
  LACUNA_IMPORT(cuDeviceGetCount);
  LACUNA_IMPORT(cuDeviceGet);
  LACUNA_IMPORT(cuCtxCreate);
  LACUNA_IMPORT(cuCtxDestroy);
  LACUNA_IMPORT(cuCtxGetCurrent);
  LACUNA_IMPORT(cuStreamCreate);
  LACUNA_IMPORT(cuStreamSynchronize);
  LACUNA_IMPORT(cuMemAlloc);
  LACUNA_IMPORT(cuMemAllocHost);
  LACUNA_IMPORT(cuMemsetD32Async);
  LACUNA_IMPORT(cuMemcpyDtoHAsync);
};

/// A CUDA context that is current while this lives, and a stream that takes turns with no other. All that is allocated
/// here dies with the context.
class HostProgram : public HostDriver {
 public:
  HostProgram() {
    CUdevice device = 0;
    check(cuDeviceGet(&device, 0));
#if CUDA_VERSION >= 13000
    check(cuCtxCreate(&context, nullptr, 0, device));
#else
    check(cuCtxCreate(&context, 0, device));
#endif
    check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  }
  HostProgram(const HostProgram&) = delete;
  HostProgram& operator=(const HostProgram&) = delete;
  ~HostProgram() { cuCtxDestroy(context); }

  [[nodiscard]] int* on_gpu(int count) const {
    CUdeviceptr memory = 0;
    check(cuMemAlloc(&memory, count * sizeof(int)));
    return std::bit_cast<int*>(memory);
  }

  [[nodiscard]] int* pinned(int count) const {
    void* memory = nullptr;
    check(cuMemAllocHost(&memory, count * sizeof(int)));
    return static_cast<int*>(memory);
  }

  /// Only queues the work.
  void fill(int* first, int count, int value) const {
    check(cuMemsetD32Async(std::bit_cast<CUdeviceptr>(first), value, count, stream));
  }

  [[nodiscard]] std::vector<int> read(const int* first, int count) const {
    std::vector<int> values(count);
    check(cuMemcpyDtoHAsync(values.data(), std::bit_cast<CUdeviceptr>(first), count * sizeof(int), stream));
    check(cuStreamSynchronize(stream));
    return values;
  }

  CUcontext context = nullptr;
  CUstream stream = nullptr;
};

}  // namespace lacuna::testing
