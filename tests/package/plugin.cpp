#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>

extern "C" [[gnu::visibility("default")]] bool compile_and_run_a_kernel() {
  using namespace lacuna;
  Context context;
  const auto triangle = kernel(context, "triangle", [](Int count) {
    Int sum = 0;
    parallel_for(count, [&](Int k) { sum += k; });
    return sum;
  });
  return triangle(100) == 4950;
}
