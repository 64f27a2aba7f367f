// Pictures and files of data that is being differentiated.
#include <lacuna/io.hpp>
#include <lacuna/lacuna.hpp>

#include "tests/support/device.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {
namespace {

TEST(Recordings, WritingInsideNoGradLeavesTheGradientAlone) {
  TestContext context;
  const ScratchFolder folder;
  const Array<float, 3> x(context, {2, 1, 1}, std::vector{1.0F, 2.0F}, {.differentiable = true});
  const Scalar<float> loss(context, {.differentiable = true});
  Tape tape(context);
  tape.record([&] {
    const Array<float, 3> square = x * x;
    no_grad([&] {
      write_png(folder / "a.png", square);
      write_vti(folder / "a.vti", {.cell_values = {{"square", square}}});
      write_vdb(folder / "a.vdb", square);
    });
    loss.assign(sum(3.0F * square));
  });
  tape.backward(loss);
  EXPECT_THAT(x.grad().to_vector(), ::testing::ElementsAre(6, 12));
  EXPECT_EQ(read_vdb(context, folder / "a.vdb").values.read({1, 0, 0}), 4);
}

TEST(Recordings, TheGradientOfAFieldCanBeDrawn) {
  TestContext context;
  Layout<2> layout;
  const auto u = layout.root().pointer(4).bitmasked(4).place<float>("u", {.differentiable = true});
  const Tree<2> tree = layout.finalize(context);
  u.write({3, 5}, 10);
  u.write({5, 5}, 20);
  const Scalar<float> loss(context, {.differentiable = true});
  Tape tape(context);
  tape.record(kernel(context, "squares", [&] { for_each(u, [&](Index<2> p) { loss += u[p] * u[p]; }); }));
  tape.backward(loss);
  const Image image = draw_slice(u.grad(), {.colors = {ColorMap::gray, 0, 255}, .size = 3});
  EXPECT_THAT(std::vector(image.pixels().begin(), image.pixels().end()),
              ::testing::ElementsAre(Color{20, 20, 20}, Color{}, Color{40, 40, 40}));
}

}  // namespace
}  // namespace lacuna::testing
