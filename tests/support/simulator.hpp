// What the simulated driver has counted, for a test that runs on it. This builds without the toolkit too.
#pragma once

#include <dlfcn.h>

#include <stdexcept>

#include "tests/simulator/counters.hpp"

namespace lacuna::testing {

inline LacunaSimulatorCounters simulator_counters() {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  void* const read = driver != nullptr ? dlsym(driver, "lacuna_simulator_counters") : nullptr;
  if (read == nullptr) throw std::runtime_error("the CUDA driver is not the simulator");
  LacunaSimulatorCounters counters{};
  reinterpret_cast<void (*)(LacunaSimulatorCounters*)>(read)(&counters);
  return counters;
}

/// Between the host and the GPU, both ways.
template <class Work>
std::int64_t bytes_copied_by(const Work& work) {
  const LacunaSimulatorCounters before = simulator_counters();
  work();
  const LacunaSimulatorCounters after = simulator_counters();
  return after.bytes_to_device - before.bytes_to_device + after.bytes_to_host - before.bytes_to_host;
}

}  // namespace lacuna::testing
