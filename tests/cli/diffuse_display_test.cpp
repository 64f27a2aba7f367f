// What the command shows: pictures, listings, warnings and progress.
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <lacuna/core/version.hpp>

#include "tests/cli/command.hpp"
#include "tests/io/reference_grid.hpp"
#include "tests/support/png.hpp"

namespace lacuna::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr Color black{0, 0, 0};
constexpr Color grey{64, 64, 64};

int brightness(const Color& color) { return color.red + color.green + color.blue; }

class DiffuseDisplay : public CommandFixture {
 protected:
  Image picture_of(const ReferenceGrid& grid) {
    ReferenceGrid::save(folder / "in.vdb", {grid});
    EXPECT_TRUE(lacuna("diffuse in.vdb --steps 0 --image out.png").succeeded());
    return read_png(folder / "out.png");
  }
};

TEST_F(DiffuseDisplay, TheSliceHasXToTheRightAndYUp) {
  const ReferenceGrid grid("corner");
  grid.set({-4, 10, 3}, 1);
  grid.set({-1, 10, 3}, 2);
  grid.set({-4, 11, 3}, 3);
  const Image image = picture_of(grid);
  ASSERT_EQ(image.width(), 1024);
  ASSERT_EQ(image.height(), 512);
  EXPECT_EQ(image.at(1023, 0), black);
  EXPECT_GT(brightness(image.at(0, 511)), 0);
  EXPECT_GT(brightness(image.at(1023, 511)), brightness(image.at(0, 511)));
  EXPECT_GT(brightness(image.at(0, 0)), brightness(image.at(1023, 511)));
}

TEST_F(DiffuseDisplay, ALevelSetShowsItsInterior) {
  const Image image = picture_of(ReferenceGrid::sphere("ball", 20, 1));
  EXPECT_EQ(image.at(0, 0), black);
  EXPECT_EQ(image.at(image.width() / 2, image.height() / 2), grey);
  EXPECT_GT(brightness(image.at(0, image.height() / 2)), brightness(grey));
}

TEST_F(DiffuseDisplay, TheSliceFindsSingleCellsInAHugeVolume) {
  const ReferenceGrid grid("specks");
  grid.set({0, 0, -5000}, 1);
  grid.set({102'399, 102'399, 5000}, 1);
  grid.set({50'050, 30'050, 77}, 1);
  const Image image = picture_of(grid);
  EXPECT_EQ(std::ranges::count(image.pixels(), black), 1024 * 1024 - 1);
  EXPECT_NE(image.at(500, 1023 - 300), black);
}

TEST_F(DiffuseDisplay, AnEmptyGridIsBlack) {
  const Image image = picture_of(ReferenceGrid("void"));
  EXPECT_EQ(std::ranges::count(image.pixels(), black), image.width() * image.height());
}

TEST_F(DiffuseDisplay, EmitPrintsTheKernelAndRunsNothing) {
  const auto emitted = [&](const std::string& arguments) {
    const Outcome outcome = lacuna("diffuse --emit " + arguments);
    EXPECT_TRUE(outcome.succeeded());
    EXPECT_THAT(outcome.out, Not(HasSubstr("cells a second")));
    return outcome.out;
  };
  EXPECT_THAT(emitted("ir"), AllOf(HasSubstr("for_each"), Not(HasSubstr("append"))));
  EXPECT_THAT(emitted("ir --implicit"), HasSubstr("append"));
  EXPECT_THAT(emitted("llvm"), AllOf(HasSubstr("define "), HasSubstr(on_cuda() ? "nvptx64" : " x float>")));
  EXPECT_THAT(emitted("asm"), HasSubstr(on_cuda() ? ".entry" : ".globl"));
}

TEST_F(DiffuseDisplay, EmittingPtxNeedsNoGpu) {
  for (const std::string method : {"", " --implicit"}) {
    const Outcome outcome =
        lacuna("diffuse --device cpu --emit ptx" + method, "CUDA_VISIBLE_DEVICES=-1 LACUNA_SIMULATOR_DEVICES=0");
    if (LACUNA_HAS_CUDA) {
      EXPECT_TRUE(outcome.succeeded());
      EXPECT_THAT(outcome.out, AllOf(HasSubstr(".target sm_75"), HasSubstr(".entry")));
    } else {
      EXPECT_TRUE(outcome.failed("built without"));
    }
  }
}

TEST_F(DiffuseDisplay, TheSpeedSaysWhatReachedIt) {
  ReferenceGrid::save(folder / "in.vdb", {ReferenceGrid::sphere("ball", 4, 1)});
  const std::string workers = on_cuda() ? TestContext().device_name() : "1 thread";
  EXPECT_THAT(lacuna("diffuse in.vdb --threads 1").out, HasSubstr("cells a second on " + workers + "\n"));
}

TEST_F(DiffuseDisplay, DoubtfulInputIsRefusedUnlessTheUserInsists) {
  const ReferenceGrid grid("stale");
  grid.fill({0, 0, 0}, 2, 5, false);
  grid.set({3, 3, 3}, 7, false);
  ReferenceGrid::save(folder / "in.vdb", {grid});
  EXPECT_TRUE(lacuna("diffuse in.vdb").failed("1 inactive", "--other-inactive"));
  EXPECT_THAT(lacuna("diffuse in.vdb --other-inactive activate --rate 0.1666667").out, HasSubstr("7 before"));
  const Outcome outcome = lacuna("diffuse in.vdb --other-inactive drop --rate 0.17 --allow-unstable");
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("warning: explicit steps can be unstable"));
}

TEST_F(DiffuseDisplay, ATerminalGetsAProgressBarThatIsErased) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_NONBLOCK);
  if (terminal < 0) GTEST_SKIP() << "This system gives out no terminals, as in a chroot without /dev/pts";
  ASSERT_TRUE(grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  EXPECT_TRUE(lacuna("diffuse --steps 7 2>" + quoted(ptsname(terminal))).succeeded());
  std::string shown;
  std::array<char, 256> piece{};
  for (ssize_t count = 0; (count = read(terminal, piece.data(), piece.size())) > 0;) shown.append(piece.data(), count);
  close(terminal);
  EXPECT_THAT(shown, AllOf(HasSubstr("diffusing ["), HasSubstr("] 0/7"), ::testing::EndsWith("\r\x1b[K")));
}

TEST_F(DiffuseDisplay, ALeadingZeroDoesNotMeanOctal) {
  EXPECT_THAT(lacuna("diffuse --steps 012").out, HasSubstr(" 12 explicit"));
  EXPECT_TRUE(lacuna("diffuse --memory-limit 0100K").failed("100.0 KiB"));
}

TEST_F(DiffuseDisplay, TheCommandAndTheLibraryHaveTheVersionOfTheHeaders) {
  const std::string numbers = std::to_string(LACUNA_VERSION_MAJOR) + "." + std::to_string(LACUNA_VERSION_MINOR) + "." +
                              std::to_string(LACUNA_VERSION_PATCH);
  EXPECT_EQ(version(), numbers);
  EXPECT_EQ(lacuna("--version --device cpu").out, "lacuna " + numbers + "\n");
}

TEST_F(DiffuseDisplay, HelpListsTheOptions) {
  const Outcome outcome = lacuna("diffuse --help");
  EXPECT_TRUE(outcome.succeeded());
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("--emit ir|llvm|asm|ptx"), HasSubstr("--memory-limit SIZE")));
}

}  // namespace
}  // namespace lacuna::testing
