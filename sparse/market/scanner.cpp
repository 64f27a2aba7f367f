#include "sparse/market/scanner.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace lacuna::detail {
namespace {

bool is_space(char c) { return c == ' ' || c == '\t'; }

std::string lower_case(std::string_view word) {
  std::string result(word);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

/// A word made safe to show, whatever the file holds.
std::string shown(std::string_view word) {
  constexpr std::size_t longest = 40;
  std::string result = "'";
  for (const unsigned char c : word.substr(0, longest)) {
    result += c >= ' ' && c <= '~' ? std::string(1, static_cast<char>(c)) : fmt::format("\\x{:02x}", c);
  }
  return result + (word.size() > longest ? "...'" : "'");
}

std::string_view without_plus(std::string_view word) {
  return word.starts_with('+') && !word.starts_with("+-") ? word.substr(1) : word;
}

template <class T>
std::optional<T> parse_real(std::string_view word) {
  T value{};
  const auto [end, error] = fast_float::from_chars(word.begin(), word.end(), value);
  if (error == std::errc::invalid_argument) return std::nullopt;
  if (end == word.end()) return value;
  if (*end != 'D' && *end != 'd') return std::nullopt;
  std::string respelled(word);  // Fortran writes the exponent of a double with a D
  respelled[end - word.begin()] = 'e';
  return parse_real<T>(respelled);
}

}  // namespace

std::string_view Scanner::next_word() {
  const char* begin = std::find_if_not(rest_.begin(), rest_.end(), is_space);
  const char* end = std::find_if(begin, rest_.end(), is_space);
  rest_ = {end, rest_.end()};
  return {begin, end};
}

std::string_view Scanner::require_word(std::string_view what) {
  const std::string_view word = next_word();
  if (word.empty()) reject("the line ends where {} should be", what);
  return word;
}

template <std::size_t Count>
int Scanner::choose(std::string_view word, const std::array<std::string_view, Count>& words,
                    std::string_view what) const {
  const auto found = std::ranges::find(words, word);
  if (found == words.end()) reject("{} is {}; it must be one of {}", what, shown(word), fmt::join(words, ", "));
  return static_cast<int>(found - words.begin());
}

MatrixMarketForm Scanner::read_banner() {
  std::string mark;
  while (mark.empty()) {
    const std::optional<std::string_view> line = next();
    if (!line) reject("the file is empty");
    rest_ = *line;
    mark = lower_case(next_word());
  }
  if (mark != "%%matrixmarket" && mark != "%matrixmarket") {
    reject("this is not a Matrix Market file: it does not begin with %%MatrixMarket");
  }
  choose(lower_case(require_word("'matrix'")), std::array<std::string_view, 1>{"matrix"}, "the object");
  MatrixMarketForm form;
  form.format = static_cast<Format>(choose(lower_case(require_word("the format")), format_words, "the format"));
  const std::string field = lower_case(require_word("the field"));
  if (field == "complex") reject("complex values are not supported");
  form.field = static_cast<Field>(choose(field == "double" ? "real" : field, field_words, "the field"));
  const std::string symmetry = lower_case(require_word("the symmetry"));
  form.symmetry =
      static_cast<Symmetry>(choose(symmetry == "hermitian" ? "symmetric" : symmetry, symmetry_words, "the symmetry"));
  require_end_of_record("the symmetry");
  if (!objection_to(form).empty()) reject("{}", objection_to(form));
  return form;
}

bool Scanner::next_record() {
  while (const std::optional<std::string_view> line = next()) {
    rest_ = {std::find_if_not(line->begin(), line->end(), is_space), line->end()};
    if (!rest_.empty() && rest_.front() != '%') return true;
  }
  return false;
}

void Scanner::require_end_of_record(std::string_view what) {
  const std::string_view word = next_word();
  if (!word.empty() && word.front() != '%')
    reject("the line should end after {}, but goes on with {}", what, shown(word));
}

std::int64_t Scanner::read_integer(std::string_view what, std::int64_t least, std::int64_t greatest) {
  const std::string_view word = require_word(what);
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
T Scanner::read_value(Field field) {
  if (field == Field::pattern) return 1;
  const std::string_view word = require_word("the value");
  const std::optional<T> value = parse_real<T>(without_plus(word));
  if (!value) reject("the value is {}, which is not a number", shown(word));
  if (std::isinf(*value) && word.find_first_of("iI") == std::string_view::npos) {
    reject("the value {} is too large for {}", shown(word), std::same_as<T, float> ? "float" : "double");
  }
  if (field == Field::integer && *value != std::trunc(*value))
    reject("the value is {}, in a file of integers", shown(word));
  return *value;
}

template float Scanner::read_value(Field);
template double Scanner::read_value(Field);

}  // namespace lacuna::detail
