// A global object that is older than LLVM's own compiles a kernel before `main`, and another as the process ends.
#include <cstdlib>
#include <optional>

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>

namespace {

namespace lc = lacuna;

struct Engine {
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() {  // NOLINT(bugprone-exception-escape): one that does fails the test
    if (total([](const lc::Float& x) { return cos(x) + 1; }) != 200) std::_Exit(1);
  }

  float total(const auto& function) {
    const lc::Array<float> zeros(*context, 100);
    return lc::kernel(*context, "total", [&] {
      lc::Float sum = 0;
      lc::for_each(zeros, [&](lc::Int i) { sum += function(zeros[i]); });
      return sum;
    })();
  }

  std::optional<lc::Context> context;
} engine;

const float first_total = [] {
  engine.context.emplace();
  return engine.total([](const lc::Float& x) { return x + 1; });
}();

}  // namespace

int main() { return first_total == 100 ? 0 : 1; }
