#include <algorithm>

#include <lacuna/core/array.hpp>

#include "bench/cuda/figures.hpp"

namespace lacuna::bench {
namespace {

[[maybe_unused]] const Device default_device = settings.device = Device::cuda;

/// 1 GiB each way, which is twenty times an H100's second-level cache.
struct Copy {
  Copy() { source.fill(1); }

  void operator()() const { target.assign(source); }
  [[nodiscard]] double bytes_moved() const { return 2.0 * sizeof(float) * source.size(); }

  BenchContext context;
  Array<float> source{context, settings.small ? 1 << 14 : 1 << 28};
  Array<float> target{context, source.size()};
};

/// The best of several rounds, as the first ones bring the GPU's clocks up.
double measure_bandwidth() {
  constexpr int rounds = 10;
  constexpr int copies = 10;
  Copy copy;
  double best = 0;
  for (int round = 0; round < rounds; ++round) {
    copy.context.synchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int each = 0; each < copies; ++each) copy();
    copy.context.synchronize();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::max(best, copies * copy.bytes_moved() / elapsed.count());
  }
  return best;
}

void copy_within_gpu(benchmark::State& state) {
  state.SetLabel(fmt::format("{:.0f} GB/s read and written, at best", copy_bandwidth() / 1e9));
  Copy copy;
  seconds_each(state, copy.context, copy);
}

const Workloads workloads{{"copy", copy_within_gpu, benchmark::kMicrosecond}};

}  // namespace

double copy_bandwidth() {
  static const double measured = measure_bandwidth();
  return measured;
}

}  // namespace lacuna::bench
