// Where the command keeps its compiled kernels.
#include "tests/cli/command.hpp"

namespace lacuna::testing {
namespace {

using std::filesystem::exists;
using ::testing::HasSubstr;

class CommandCache : public CommandFixture {
 protected:
  std::string diffuse(const std::string& arguments = "", const std::string& before = "") {
    const Outcome outcome = lacuna("diffuse --steps 1 " + arguments, before);
    EXPECT_TRUE(outcome.succeeded());
    return outcome.out;
  }

  static constexpr const char* none_cached = "kernels, 0 of them from the cache";
};

TEST_F(CommandCache, ASecondRunFindsTheKernelsOfTheFirst) {
  const std::string first = diffuse();
  const std::string second = diffuse();
  EXPECT_THAT(first, HasSubstr(none_cached));
  const std::string kept = std::to_string(std::distance(std::filesystem::directory_iterator(caches / "lacuna"), {}));
  EXPECT_THAT(second, HasSubstr("for " + kept + " kernels, " + kept + " of them from the cache"));
  EXPECT_EQ(first.substr(first.find("sum")), second.substr(second.find("sum")));
}

TEST_F(CommandCache, ItIsUnderTheHomeFolderUnlessTheCacheHomeIsAbsolute) {
  diffuse("", "XDG_CACHE_HOME=relative HOME=" + quoted(folder / "home"));
  EXPECT_TRUE(exists(folder / "home/.cache/lacuna"));
  EXPECT_FALSE(exists(folder / "relative"));
}

TEST_F(CommandCache, ItCanBeMovedOrTurnedOff) {
  diffuse("--cache kept");
  EXPECT_FALSE(std::filesystem::is_empty(folder / "kept"));
  EXPECT_THAT(diffuse("--no-cache"), HasSubstr(none_cached));
  EXPECT_EQ(caches.file_count(), 0);
  EXPECT_TRUE(lacuna("diffuse --cache kept --no-cache").failed("--no-cache"));
}

}  // namespace
}  // namespace lacuna::testing
