#include "core/platform/output_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

#include "core/fail.hpp"

namespace lacuna::detail {

namespace fs = std::filesystem;

namespace {

/// The name holds the host's, since a network file system may not show one host the locks of another.
fs::path partial_path(const fs::path& target, int number) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  std::ranges::replace(host, '/', '_');
  return target.parent_path() / fmt::format(".lacuna-{}-{}.partial", host.data(), number);
}

std::string path_of_descriptor(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

bool is_name_of(const fs::path& name, int descriptor) {
  struct stat named{};
  struct stat opened{};
  return lstat(name.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 && named.st_dev == opened.st_dev &&
         named.st_ino == opened.st_ino;
}

/// Writers take the lowest free number, so this need not list a folder that may hold a million frames.
void remove_abandoned_partials(const fs::path& target) {
  constexpr int longest_gap = 16;
  for (int number = 0, last_found = 0; number < last_found + longest_gap; ++number) {
    const fs::path name = partial_path(target, number);
    const int descriptor = open(name.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) continue;
    last_found = number;
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0 && is_name_of(name, descriptor)) unlink(name.c_str());
    close(descriptor);
  }
}

}  // namespace

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), target_(path_) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path_, ignored);
  if (fs::is_directory(status) || !path_.has_filename()) {
    fail<FileError>("cannot write '{}': give the name of a file, not of a folder", path_.string());
  }
  if (fs::is_regular_file(status)) {
    target_ = fs::canonical(path_, ignored);
    if (access(target_.c_str(), W_OK) != 0) fail_with_errno();
  }
  stream_.imbue(std::locale::classic());
  if (fs::is_other(status)) {
    stream_.open(target_, std::ios::binary);
  } else {
    remove_abandoned_partials(target_);
    if (!open_unnamed_temporary()) open_named_temporary();
  }
  if (!stream_) {
    const int cause = errno;
    close_temporary();
    errno = cause;
    fail_with_errno();
  }
  if (fs::is_regular_file(status)) fchmod(descriptor_, static_cast<mode_t>(status.permissions()));
}

OutputFile::~OutputFile() { close_temporary(); }

bool OutputFile::open_unnamed_temporary() {
  const fs::path folder = target_.has_parent_path() ? target_.parent_path() : ".";
  descriptor_ = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor_ < 0) return false;
  flock(descriptor_, LOCK_EX | LOCK_NB);
  stream_.open(path_of_descriptor(descriptor_), std::ios::binary);
  if (!stream_) close_temporary();
  return stream_.is_open();
}

void OutputFile::open_named_temporary() {
  for (int number = 0; temporary_.empty(); ++number) {
    const fs::path name = partial_path(target_, number);
    descriptor_ = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ < 0 && errno == EEXIST) continue;
    if (descriptor_ < 0) fail_with_errno();
    // Until it is locked, another writer can take the new file for an abandoned one.
    const bool is_taken = flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (is_taken || !is_name_of(name, descriptor_)) {
      close_temporary();
    } else {
      temporary_ = name;
    }
  }
  stream_.open(temporary_, std::ios::binary);
}

/// Only `rename` can replace a file in one step, and it needs a name to move.
void OutputFile::name_temporary() {
  for (int number = 0; temporary_.empty(); ++number) {
    const fs::path name = partial_path(target_, number);
    if (linkat(AT_FDCWD, path_of_descriptor(descriptor_).c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0) {
      temporary_ = name;
    } else if (errno != EEXIST) {
      fail_with_errno();
    }
  }
}

void OutputFile::close_temporary() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
  if (descriptor_ >= 0) close(descriptor_);
  temporary_.clear();
  descriptor_ = -1;
}

void OutputFile::fail_with_errno() const {
  fail<FileError>("cannot write '{}': {}", path_.string(), std::generic_category().message(errno != 0 ? errno : EIO));
}

void OutputFile::finish() {
  if (finished_) return;
  stream_.close();
  if (!stream_ || (descriptor_ >= 0 && fsync(descriptor_) != 0)) fail_with_errno();
  finished_ = true;
}

void OutputFile::commit() {
  finish();
  if (descriptor_ < 0) return;
  name_temporary();
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno();
  temporary_.clear();
  close_temporary();
}

}  // namespace lacuna::detail
