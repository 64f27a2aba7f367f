// Compiled kernels that are kept in a folder. A new context stands for a later run of the program.
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <thread>

#include "tests/codegen/every_execution.hpp"
#include "tests/support/device.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ContainsRegex;
using ::testing::IsEmpty;
using ::testing::SizeIs;

class DiskCache : public ::testing::Test {
 protected:
  /// Checks a kernel that has `factor` compiled in, and tells whether its code came from the folder.
  [[nodiscard]] bool finds(int factor) const {
    TestContext context(options);
    const Array<double> angles(context, std::vector{0.5, 1.5});
    const auto wave = kernel(context, "wave", [&] {
      Double sum = 0.0;
      for_each(angles, [&](Int i) { sum += factor * sin(angles[i]); });
      return sum;
    });
    EXPECT_NEAR(wave(), factor * (std::sin(0.5) + std::sin(1.5)), 1e-12);
    return context.statistics().kernels_from_cache == 1;
  }

  [[nodiscard]] std::vector<fs::path> files() const { return {fs::directory_iterator(options.cache_folder), {}}; }

  ScratchFolder scratch;
  ContextOptions options{.threads = 1, .cache_folder = scratch / "made/on demand"};
};

TEST_F(DiskCache, ALaterRunFindsTheSameKernelAndNoOther) {
  EXPECT_FALSE(finds(2));
  EXPECT_TRUE(finds(2));
  EXPECT_FALSE(finds(3));
  options.execution = Execution::scalar;
  EXPECT_FALSE(finds(2));
  EXPECT_THAT(files(), SizeIs(3));
}

TEST_F(DiskCache, AnEntryHasTheDocumentedFormat) {
  ASSERT_FALSE(finds(2));
  const fs::path path = files().at(0);
  const std::string entry = read_file(path);
  const std::size_t code = entry.find('\n') + 1;
  EXPECT_THAT(path.filename().string(), ContainsRegex("^[0-9a-f]{32}\\.kernel$"));
  EXPECT_THAT(entry.substr(0, code), ContainsRegex("^lacuna-kernel 1 " + path.stem().string() + " " +
                                                   std::to_string(entry.size() - code) + " [0-9a-f]{16}\n$"));
  EXPECT_THAT(entry.substr(code, 100), ::testing::HasSubstr(on_cuda() ? ".target sm_75" : "ELF"));
}

TEST_F(DiskCache, CodeThatActivatesAndFaultsWorksInALaterRun) {
  for (const int run : {0, 1}) {
    TestContext context(options);
    Layout<1> layout;
    const auto u = layout.root().pointer(4).bitmasked(4).place<int>("u" + std::to_string(run));
    const Tree<1> tree = layout.finalize(context);
    const auto mark = kernel(context, "mark", [&](Int i) { u[i] = i; });
    mark(9);
    EXPECT_EQ(u.read(9), 9);
    EXPECT_TRUE(throws<KernelError>(awaited(context, [&] { mark(16); }), u.name(), "(16)"));
    EXPECT_EQ(context.statistics().kernels_from_cache, run);
  }
}

TEST_F(DiskCache, ADamagedEntryIsCompiledAgainAndReplaced) {
  ASSERT_FALSE(finds(3));
  const std::string of_another_kernel = read_file(files().at(0));
  fs::remove(files().at(0));
  ASSERT_FALSE(finds(2));
  const fs::path path = files().at(0);
  const std::string whole = read_file(path);
  const auto flipped = [&](std::size_t position) {
    std::string entry = whole;
    entry[position] ^= 2;
    return entry;
  };
  const std::size_t version = whole.find('1');
  for (const std::string& damaged : {std::string(), whole.substr(0, 20), whole.substr(0, whole.size() - 1), whole + '0',
                                     flipped(version), flipped(whole.size() / 2), of_another_kernel}) {
    write_file(path, damaged);
    EXPECT_FALSE(finds(2));
    EXPECT_EQ(read_file(path), whole);
  }
}

TEST_F(DiskCache, AnEntryThatIsNotAFileIsPassedOver) {
  ASSERT_FALSE(finds(2));
  const fs::path path = files().at(0);
  fs::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_FALSE(finds(2));
  fs::remove(path);
  fs::create_directory(path);
  EXPECT_FALSE(finds(2));
  EXPECT_THAT(files(), SizeIs(1));
}

TEST_F(DiskCache, AnotherUsersEntryIsNotRun) {
  ASSERT_FALSE(finds(2));
  if (chown(files().at(0).c_str(), geteuid() + 1, getegid()) != 0) GTEST_SKIP() << "only root can give a file away";
  EXPECT_FALSE(finds(2));
}

TEST_F(DiskCache, TheEntryUsedLongestAgoMakesRoomAndOtherFilesStay) {
  ASSERT_FALSE(finds(2));
  constexpr int page = 4096;
  options.cache_limit = 2 * ((fs::file_size(files().at(0)) + page - 1) / page * page);
  const fs::path notes = fs::path(options.cache_folder) / "notes.kernel";
  write_file(notes, std::string(options.cache_limit, 'x'));
  EXPECT_FALSE(finds(3));
  EXPECT_TRUE(finds(2));
  EXPECT_FALSE(finds(5));
  EXPECT_THAT(files(), SizeIs(3));
  EXPECT_TRUE(fs::exists(notes));
  EXPECT_TRUE(finds(2));
  EXPECT_FALSE(finds(3));
}

TEST_F(DiskCache, AnEntryOverTheLimitIsNotKept) {
  options.cache_limit = 100;
  EXPECT_FALSE(finds(2));
  EXPECT_EQ(scratch.file_count(), 0);
  EXPECT_TRUE(throws<UsageError>([] { return Context({.cache_limit = -1}); }, "cache_limit"));
}

TEST_F(DiskCache, AFolderThatCannotBeMadeGoesUnused) {
  write_file(scratch / "made", "a file");
  EXPECT_FALSE(finds(2));
  EXPECT_FALSE(finds(2));
  EXPECT_EQ(read_file(scratch / "made"), "a file");
}

TEST_F(DiskCache, AReadOnlyFolderIsOnlyRead) {
  ASSERT_FALSE(finds(2));
  fs::permissions(options.cache_folder, fs::perms::owner_read | fs::perms::owner_exec);
  const bool writable = access(options.cache_folder.c_str(), W_OK) == 0;  // as it is for root
  EXPECT_TRUE(finds(2));
  EXPECT_FALSE(finds(3));
  EXPECT_THAT(files(), SizeIs(writable ? 2 : 1));
  fs::permissions(options.cache_folder, fs::perms::owner_all);
}

TEST_F(DiskCache, WithNoRoomToWriteNothingIsLeftBehind) {
  fs::create_directories(options.cache_folder);
  rlimit before{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &before), 0);
  const rlimit tight{100, before.rlim_max};
  // NVIDIA's driver writes a cache of its own. On the CPU the signal stays fatal, since Lacuna must not raise it.
  const auto handler = std::signal(SIGXFSZ, on_cuda() ? SIG_IGN : SIG_DFL);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
  const bool found = finds(2);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &before), 0);
  std::signal(SIGXFSZ, handler);
  EXPECT_FALSE(found);
  EXPECT_THAT(files(), IsEmpty());
}

TEST_F(DiskCache, RunsThatWriteAndEvictAtOnceAllGetTheRightCode) {
  options.cache_limit = on_cuda() ? 48 << 10 : 8 << 10;  // about two entries
  {
    std::array<std::jthread, 4> runs;
    for (std::jthread& run : runs) {
      run = std::jthread([&] {
        for (int round = 0; round < 9; ++round) (void)finds(2 + round % 3);
      });
    }
  }
  for (const fs::path& path : files()) EXPECT_EQ(path.extension(), ".kernel");
}

}  // namespace
}  // namespace lacuna::testing
