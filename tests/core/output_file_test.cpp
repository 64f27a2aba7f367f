#include "core/platform/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {
namespace {

using detail::OutputFile;

TEST(OutputFile, ReplacesTheOldFileOnlyOnCommit) {
  const ScratchFolder folder;
  write_file(folder / "a", "old");
  OutputFile(folder / "a").stream() << "abandoned";
  EXPECT_EQ(read_file(folder / "a"), "old");

  OutputFile file(folder / "a");
  file.stream() << "new";
  file.commit();
  EXPECT_EQ(read_file(folder / "a"), "new");
  EXPECT_EQ(folder.file_count(), 1);
}

TEST(OutputFile, WritesThroughALink) {
  const ScratchFolder folder;
  write_file(folder / "a", "old");
  std::filesystem::create_symlink(folder / "a", folder / "link");
  OutputFile file(folder / "link");
  file.stream() << "new";
  file.commit();
  EXPECT_EQ(read_file(folder / "a"), "new");
}

TEST(OutputFile, AFailedWriteLeavesTheOldFileWhole) {
  const ScratchFolder folder;
  write_file(folder / "a", "old");
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const auto refused = throws<FileError>(
      [&] {
        OutputFile file(folder / "a");
        file.stream() << std::string(100'000, 'x');
        file.commit();
      },
      "cannot write", "too large");
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(refused);
  EXPECT_EQ(read_file(folder / "a"), "old");
  EXPECT_EQ(folder.file_count(), 1);
}

TEST(OutputFile, RemovesTheTemporariesOfDeadWritersOnly) {
  const ScratchFolder folder;
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  const auto partial = [&](const char* number) { return folder / (std::string(".lacuna-") + host.data() + number); };
  write_file(partial("-0.partial"), "live");
  write_file(partial("-3.partial"), "dead");
  const int live_writer = open(partial("-0.partial").c_str(), O_WRONLY);
  ASSERT_EQ(flock(live_writer, LOCK_EX), 0);
  OutputFile(folder / "a").commit();
  close(live_writer);
  EXPECT_EQ(read_file(partial("-0.partial")), "live");
  EXPECT_EQ(folder.file_count(), 2);
}

TEST(OutputFile, RefusesAMissingFolderAndAFolder) {
  const ScratchFolder folder;
  EXPECT_TRUE(throws<FileError>([&] { return OutputFile(folder / "missing/a"); }, "missing/a", "No such file"));
  EXPECT_TRUE(throws<FileError>([&] { return OutputFile(folder / "."); }, "not of a folder"));
}

}  // namespace
}  // namespace lacuna::testing
