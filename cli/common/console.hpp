// What the command prints. Results go to stdout; warnings and errors go to stderr, one line each.
#pragma once

#include <fmt/format.h>

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace lacuna::cli {

/// One line of a report: the label in a column of its own, then the text.
template <class... Arguments>
void print_row(std::string_view label, fmt::format_string<Arguments...> text, Arguments&&... arguments) {
  fmt::print("{:<10} {}\n", label, fmt::format(text, std::forward<Arguments>(arguments)...));
}

/// Call it only once the work has succeeded, so that a failure prints nothing but its error.
void print_warning(std::string_view message);
void print_error(std::string_view message) noexcept;

/// Throws FileError if stdout could not take what was printed.
void flush_output();

/// "1,049,275"
std::string format_count(std::int64_t count);
/// "12.3 ms" or "4.56 s"
std::string format_seconds(double seconds);

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace lacuna::cli
