#include "cli/common/console.hpp"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/fail.hpp"

namespace lacuna::cli {
namespace {

/// A file's name may hold a line break or a terminal's escape code.
void print_line(const char* prefix, std::string_view message) {
  std::fputs(prefix, stderr);
  for (const unsigned char letter : message) std::fputc(letter < ' ' ? '?' : letter, stderr);
  std::fputc('\n', stderr);
}

}  // namespace

void print_warning(std::string_view message) {
  flush_output();
  print_line("lacuna: warning: ", message);
}

void print_error(std::string_view message) noexcept {
  std::fflush(stdout);
  print_line("lacuna: error: ", message);
}

void flush_output() {
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return;
  detail::fail<FileError>("cannot write to standard output: {}", std::generic_category().message(errno));
}

std::string format_count(std::int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string format_seconds(double seconds) {
  return seconds < 1 ? fmt::format("{:.1f} ms", seconds * 1000) : fmt::format("{:.2f} s", seconds);
}

}  // namespace lacuna::cli
