// Loops that outgrow a pool when the GPU has no room to copy what they change.
#include <lacuna/lacuna.hpp>

#include "tests/support/device.hpp"

namespace lacuna::testing {
namespace {

/// A simulated GPU of 64 MiB. The simulator reads this when the first test starts it.
[[maybe_unused]] const bool is_set_up = setenv("LACUNA_SIMULATOR_MEMORY", "67108864", 1) == 0;

TEST(FullGpu, ALoopIsUndoneFromACopyOnTheHost) {
  if (!on_simulator()) GTEST_SKIP() << "it fills the card, which others may be using";
  constexpr int block = 512;
  constexpr int blocks = 1500;  // 3 MiB, and the headroom is half of one
  constexpr int stride = 3001;
  TestContext context;
  Layout<1> layout;
  const auto x = layout.root().hash().bitmasked(block).place<int>("x");
  const Tree<1> tree = layout.finalize(context);
  x.write(0, 100);
  const Array<Eigen::Vector2i> large(context, 5 << 20, {.storage = Storage::separate});
  large.fill({7, 8});

  kernel(context, "add", [&] {
    parallel_for(blocks, [&](Int i) {
      x[block * i] += 1;
      large[stride * i] += Eigen::Vector2i(1, 2);
    });
  })();
  for (int i = 0; i < blocks; ++i) {
    ASSERT_EQ(x.read(block * i), i == 0 ? 101 : 1);
    ASSERT_EQ(large.read(stride * i), Eigen::Vector2i(8, 10));
    ASSERT_EQ(large.read(stride * i + 1), Eigen::Vector2i(7, 8));
  }
}

}  // namespace
}  // namespace lacuna::testing
