#include "core/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/fail.hpp"

namespace lacuna::detail {

namespace fs = std::filesystem;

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
  if (!fs::is_other(status)) create_temporary();
  stream_.imbue(std::locale::classic());
  stream_.open(temporary_.empty() ? target_ : temporary_, std::ios::binary);
  if (!stream_) {
    const int cause = errno;
    fs::remove(temporary_, ignored);
    errno = cause;
    fail_with_errno();
  }
  if (fs::is_regular_file(status)) fs::permissions(temporary_, status.permissions(), ignored);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

void OutputFile::create_temporary() {
  for (int attempt = 0;; ++attempt) {
    const fs::path name = target_.parent_path() / fmt::format(".lacuna-{}-{}.partial", getpid(), attempt);
    const int descriptor = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0) {
      close(descriptor);
      temporary_ = name;
      return;
    }
    if (errno != EEXIST) fail_with_errno();
  }
}

void OutputFile::fail_with_errno() const {
  fail<FileError>("cannot write '{}': {}", path_.string(), std::generic_category().message(errno != 0 ? errno : EIO));
}

void OutputFile::finish() {
  if (finished_) return;
  stream_.close();
  if (!stream_) fail_with_errno();
  if (!temporary_.empty()) {
    const int descriptor = open(temporary_.c_str(), O_WRONLY | O_CLOEXEC);
    if (descriptor < 0) fail_with_errno();
    const bool synced = fsync(descriptor) == 0;
    close(descriptor);
    if (!synced) fail_with_errno();
  }
  finished_ = true;
}

void OutputFile::commit() {
  finish();
  if (temporary_.empty()) return;
  if (rename(temporary_.c_str(), target_.c_str()) != 0) fail_with_errno();
  temporary_.clear();
}

}  // namespace lacuna::detail
