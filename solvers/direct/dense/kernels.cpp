#include "solvers/direct/dense/kernels.hpp"

#include "solvers/direct/dense/block_substitution_kernel.hpp"
#include "solvers/direct/dense/leaf_kernel.hpp"
#include "solvers/direct/dense/substitution_kernel.hpp"
#include "solvers/direct/dense/update_kernel.hpp"

namespace lacuna::detail {
namespace {

// Each instruction set's `run` inlines a kernel whole, and so compiles it for that set. Nothing else in the library
// uses those instructions, which keeps them off processors that lack them.

struct Portable {
  static constexpr int vector_bytes = 16;
  static constexpr int tile_width = 4;

  template <auto Kernel, class Result, class... Arguments>
  [[gnu::flatten]] static Result run(Arguments... arguments) {
    return Kernel(arguments...);
  }
};

#if defined(__aarch64__) && defined(LACUNA_WIDE_DENSE_KERNELS)
/// Every AArch64 processor has NEON, whose 32 registers hold a tile twice as wide.
struct Neon : Portable {
  static constexpr int tile_width = 8;
};
#elif defined(__x86_64__) && defined(LACUNA_WIDE_DENSE_KERNELS)
struct Avx2 {
  static constexpr int vector_bytes = 32;
  static constexpr int tile_width = 4;

  template <auto Kernel, class Result, class... Arguments>
  [[gnu::flatten, gnu::target("avx2,fma")]] static Result run(Arguments... arguments) {
    return Kernel(arguments...);
  }
};

struct Avx512 {
  static constexpr int vector_bytes = 64;
  static constexpr int tile_width = 8;

  template <auto Kernel, class Result, class... Arguments>
  [[gnu::flatten, gnu::target("avx512f,avx512vl,fma")]] static Result run(Arguments... arguments) {
    return Kernel(arguments...);
  }
};
#endif

template <class T, class Set>
Kernels<T> compile(std::string_view name) {
  using Update = UpdateKernel<Simd<T, Set::vector_bytes>, Set::tile_width>;
  using Leaf = LeafKernel<Simd<T, Set::vector_bytes>>;
  using Substitution = SubstitutionKernel<T, Set::vector_bytes>;
  using Blocks = BlockSubstitutionKernel<T, Set::vector_bytes>;
  return {.name = name,
          .pack = Set::template run<Update::pack>,
          .update = Set::template run<Update::update>,
          .eliminate_triangle = Set::template run<Leaf::eliminate_triangle>,
          .solve_rows = Set::template run<Leaf::solve_rows>,
          .subtract_multiple = Set::template run<Leaf::subtract_multiple>,
          .forward = Set::template run<Substitution::forward>,
          .backward = Set::template run<Substitution::backward>,
          .forward_block = Set::template run<Blocks::forward>,
          .backward_block = Set::template run<Blocks::backward>};
}

}  // namespace

template <class T>
std::vector<Kernels<T>> available_kernels() {
  std::vector<Kernels<T>> kernels;
#if defined(__aarch64__) && defined(LACUNA_WIDE_DENSE_KERNELS)
  kernels.push_back(compile<T, Neon>("neon"));
#elif defined(__x86_64__) && defined(LACUNA_WIDE_DENSE_KERNELS)
  if (__builtin_cpu_supports("avx512vl")) kernels.push_back(compile<T, Avx512>("avx512"));
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) kernels.push_back(compile<T, Avx2>("avx2"));
#endif
  kernels.push_back(compile<T, Portable>("portable"));
  return kernels;
}

template std::vector<Kernels<float>> available_kernels();
template std::vector<Kernels<double>> available_kernels();

}  // namespace lacuna::detail
