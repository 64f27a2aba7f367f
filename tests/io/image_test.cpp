#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/png.hpp"

namespace lacuna::testing {
namespace {

TEST(Image, APngHoldsThePixelsRowByRowFromTheTop) {
  const ScratchFolder folder;
  const Color fill{1, 2, 3};
  const Color mark{250, 128, 0};
  Image image(3, 2, fill);
  image.at(2, 0) = mark;
  write_png(folder / "a.png", image);
  const Image decoded = read_png(folder / "a.png");
  EXPECT_EQ(decoded.width(), 3);
  EXPECT_THAT(std::vector(decoded.pixels().begin(), decoded.pixels().end()),
              ::testing::ElementsAre(fill, fill, mark, fill, fill, fill));
}

TEST(Image, BadSizesAndPositionsAreRefused) {
  EXPECT_TRUE(throws<UsageError>([] { Image(0, 5); }, "0 x 5"));
  EXPECT_TRUE(throws<UsageError>([] { Image(5, 40'000); }, "32768"));
  EXPECT_TRUE(throws<UsageError>([] { (void)Image(3, 2).at(0, 2); }, "(0, 2)"));
  EXPECT_TRUE(throws<UsageError>([] { (void)Image(3, 2).at(-1, 0); }, "(-1, 0)"));
}

TEST(Image, AFailedWriteIsReported) {
  const ScratchFolder folder;
  std::ofstream closed;
  EXPECT_TRUE(throws<FileError>([&] { write_png(closed, Image(1, 1)); }, "PNG"));
  EXPECT_TRUE(throws<FileError>([&] { write_png(folder / "absent/a.png", Image(1, 1)); }, "absent/a.png"));
}

}  // namespace
}  // namespace lacuna::testing
