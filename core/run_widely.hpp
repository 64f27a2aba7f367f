#pragma once

namespace lacuna::detail {

#ifdef __x86_64__
template <class Work>
[[gnu::flatten, gnu::target("avx2")]] void run_with_avx2(const Work& work) {
  work();
}
#endif

/// Calls `work`, compiled for wider vectors and an instruction that counts bits, if the processor has them. Nothing
/// is fused or reordered, so the results have the same bits.
template <class Work>
void run_widely(const Work& work) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return run_with_avx2(work);
#endif
  work();
}

}  // namespace lacuna::detail
