// The processor's peak: fused multiply-adds of `double` that wait for nothing, in its widest vectors, on every core.
#include <benchmark/benchmark.h>

#include <thread>
#include <vector>

#ifdef __x86_64__
#include <immintrin.h>

namespace lacuna::bench {
namespace {

constexpr int rounds = 20'000'000;
/// Enough separate sums to hide the latency of each, and few enough for the registers of AVX2.
constexpr int sum_count = 12;

// Each returns the operations that it did. The empty assembly keeps the compiler from merging or dropping the sums.

[[gnu::target("avx512f")]] double multiply_with_avx512() {
  const __m512d half = _mm512_set1_pd(0.5);
  __m512d sums[sum_count] = {};
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (__m512d& sum : sums) {
      __m512d next = _mm512_fmadd_pd(half, half, sum);
      asm volatile("" : "+v"(next));
      sum = next;
    }
  }
  return 2.0 * 8 * sum_count * rounds;
}

[[gnu::target("avx2,fma")]] double multiply_with_avx2() {
  const __m256d half = _mm256_set1_pd(0.5);
  __m256d sums[sum_count] = {};
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 12
    for (__m256d& sum : sums) {
      __m256d next = _mm256_fmadd_pd(half, half, sum);
      asm volatile("" : "+x"(next));
      sum = next;
    }
  }
  return 2.0 * 4 * sum_count * rounds;
}

void peak(benchmark::State& state) {
  if (!__builtin_cpu_supports("fma")) return state.SkipWithError("this processor has no fused multiply-add");
  const auto multiply = __builtin_cpu_supports("avx512f") ? multiply_with_avx512 : multiply_with_avx2;
  const unsigned cores = std::thread::hardware_concurrency();
  double operations = 0;
  while (state.KeepRunning()) {
    std::vector<std::jthread> helpers;
    for (unsigned core = 1; core < cores; ++core) helpers.emplace_back(multiply);
    operations += cores * multiply();
  }
  state.counters["flops"] = {operations, benchmark::Counter::kIsRate};
}

BENCHMARK(peak)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace lacuna::bench
#endif
