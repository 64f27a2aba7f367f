#include "core/text/word_reader.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace lacuna::detail {
namespace {

bool is_space(char c) { return c == ' ' || c == '\t'; }

std::string_view without_plus(std::string_view word) {
  return word.starts_with('+') && !word.starts_with("+-") ? word.substr(1) : word;
}

template <class T>
std::optional<T> parse_real(std::string_view word) {
  T value{};
  const auto [end, error] = fast_float::from_chars(word.begin(), word.end(), value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  if (end == word.end()) return value;
  if (word.find_first_of("eEnN") != word.npos) return std::nullopt;
  // Fortran writes the exponent of a double with a D, and one of three digits with no letter at all.
  const std::string_view mantissa(word.begin(), end);
  const std::string_view rest(end, word.end());
  const bool has_letter = rest[0] == 'D' || rest[0] == 'd';
  const bool is_bare = rest.size() == 4 && (rest[0] == '+' || rest[0] == '-') && mantissa.find('.') != mantissa.npos;
  if (!has_letter && !is_bare) return std::nullopt;
  return parse_real<T>(fmt::format("{}e{}", mantissa, rest.substr(has_letter ? 1 : 0)));
}

}  // namespace

std::string lower_case(std::string_view word) {
  std::string result(word);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string shown(std::string_view word) {
  constexpr std::size_t longest = 40;
  std::string result = "'";
  for (const unsigned char c : word.substr(0, longest)) {
    result += c >= ' ' && c <= '~' ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  }
  return result + (word.size() > longest ? "...'" : "'");
}

bool WordReader::next_line() {
  const std::optional<std::string_view> line = next();
  rest_ = line.value_or("");
  return line.has_value();
}

bool WordReader::next_record() {
  while (next_line()) {
    if (!is_at_end_of_record()) return true;
  }
  return false;
}

void WordReader::join_continued_lines() {
  const auto backslash_in = [&](std::string_view line) {
    const std::size_t last = line.find_last_not_of(" \t");
    const bool is_continued = last != line.npos && line[last] == '\\' && line.find(comment_) == line.npos;
    return is_continued ? last : line.npos;
  };
  if (backslash_in(rest_) == rest_.npos) return;
  std::string joined;
  for (std::size_t end = backslash_in(rest_); end != rest_.npos; end = backslash_in(rest_)) {
    joined.append(rest_.substr(0, end)).push_back(' ');
    if (!next_line()) reject("the file ends in the middle of a continued line");
  }
  joined_ = std::move(joined.append(rest_));
  rest_ = joined_;
}

bool WordReader::is_at_end_of_record() {
  rest_ = {std::find_if_not(rest_.begin(), rest_.end(), is_space), rest_.end()};
  return rest_.empty() || rest_.front() == comment_;
}

void WordReader::require_end_of_record(std::string_view what) {
  if (!is_at_end_of_record()) reject("the line should end after {}, but goes on with {}", what, shown(next_word()));
}

std::string_view WordReader::next_word() {
  const char* begin = std::find_if_not(rest_.begin(), rest_.end(), is_space);
  const char* end = std::find_if(begin, rest_.end(), is_space);
  rest_ = {end, rest_.end()};
  return {begin, end};
}

std::string_view WordReader::require_word(std::string_view what) {
  const std::string_view word = next_word();
  if (word.empty()) reject("the line ends where {} should be", what);
  return word;
}

std::int64_t WordReader::to_integer(std::string_view word, std::string_view what, std::int64_t least,
                                    std::int64_t greatest) const {
  const std::string_view digits = without_plus(word);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error == std::errc::invalid_argument || end != digits.end())
    reject("{} is {}, which is not an integer", what, shown(word));
  if (error != std::errc() || value < least || value > greatest) {
    reject("{} is {}; it must be from {} to {}", what, shown(word), least, greatest);
  }
  return value;
}

template <class T>
T WordReader::to_real(std::string_view word, std::string_view what) const {
  const std::optional<T> value = parse_real<T>(without_plus(word));
  if (!value) {
    const bool has_comma = word.find(',') != word.npos;
    reject("{} is {}, which is not a number{}", what, shown(word),
           has_comma ? "; write a decimal point, and spaces between numbers" : "");
  }
  if (std::isinf(*value) && word.find_first_of("iI") == std::string_view::npos) {
    reject("{} {} is too large for {}", what, shown(word), std::same_as<T, float> ? "float" : "double");
  }
  return *value;
}

template float WordReader::to_real(std::string_view, std::string_view) const;
template double WordReader::to_real(std::string_view, std::string_view) const;

}  // namespace lacuna::detail
