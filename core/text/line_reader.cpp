#include "core/text/line_reader.hpp"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

namespace lacuna::detail {
namespace {

constexpr unsigned chunk_bytes = 1 << 18;
constexpr std::size_t longest_line = 1 << 24;

[[noreturn]] void fail_with_errno(const std::string& name) {
  fail<FileError>("cannot read '{}': {}", name, std::generic_category().message(errno));
}

}  // namespace

LineReader::LineReader(const std::filesystem::path& path)
    : name_(path.string()), file_(gzopen(path.c_str(), "rbe"), gzclose) {
  if (!file_) fail_with_errno(name_);
  read_more();
  if (buffer_.starts_with("\xEF\xBB\xBF")) next_ = 3;
  if (buffer_.starts_with("\xFF\xFE") || buffer_.starts_with("\xFE\xFF"))
    reject("the text is UTF-16; save it as UTF-8");
}

bool LineReader::read_more() {
  bytes_before_buffer_ += static_cast<std::int64_t>(next_);
  buffer_.erase(0, std::exchange(next_, 0));
  const std::size_t kept = buffer_.size();
  if (kept > longest_line) reject("the next line has no end; this is not a text file");
  buffer_.resize(kept + chunk_bytes);
  const int count = gzread(file_.get(), buffer_.data() + kept, chunk_bytes);
  int status = Z_OK;
  gzerror(file_.get(), &status);
  if (status == Z_ERRNO) fail_with_errno(name_);
  if (status != Z_OK) reject("the compressed data is {}", status == Z_BUF_ERROR ? "cut short" : "damaged");
  buffer_.resize(kept + count);
  return count > 0;
}

std::optional<std::string_view> LineReader::next() {
  std::size_t length = 0;
  // One byte past the ending has to be there, to tell a carriage return alone from one before a line feed.
  do {
    const auto is_ending = [](char c) { return c == '\n' || c == '\r'; };
    length = std::find_if(buffer_.begin() + next_ + length, buffer_.end(), is_ending) - buffer_.begin() - next_;
  } while (next_ + length + 2 > buffer_.size() && read_more());

  const std::string_view rest = std::string_view(buffer_).substr(next_);
  if (rest.empty()) return std::nullopt;
  next_ += std::min(rest.size(), length + (rest.substr(length).starts_with("\r\n") ? 2 : 1));
  ++line_;
  return rest.substr(0, length);
}

std::string_view LineReader::peek(std::size_t count) {
  while (buffer_.size() - next_ < count && read_more()) {
  }
  return std::string_view(buffer_).substr(next_, count);
}

void LineReader::read_bytes(void* target, std::size_t count) {
  has_read_binary_ = true;
  const std::string_view bytes = peek(count);
  if (bytes.size() < count) reject("the file is cut short");
  std::memcpy(target, bytes.data(), count);
  next_ += count;
}

bool LineReader::skip_past(std::string_view bytes) {
  has_read_binary_ = true;
  do {
    if (const std::size_t found = buffer_.find(bytes, next_); found != std::string::npos) {
      next_ = found + bytes.size();
      return true;
    }
    next_ = buffer_.size() - std::min(buffer_.size() - next_, bytes.size());  // a match may begin in these
  } while (read_more());
  return false;
}

void LineReader::reject_at(std::int64_t line, std::string_view cause) const {
  if (has_read_binary_) fail<FileError>("'{}', byte {}: {}", name_, bytes_before_buffer_ + next_, cause);
  fail<FileError>("'{}', line {}: {}", name_, std::max<std::int64_t>(line, 1), cause);
}

}  // namespace lacuna::detail
