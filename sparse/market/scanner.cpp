#include "sparse/market/scanner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace lacuna::detail {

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
    if (!next_line()) reject("the file is empty");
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
  const std::string usual_word = field == "double" ? "real" : field == "unsigned-integer" ? "integer" : field;
  form.field = static_cast<Field>(choose(usual_word, field_words, "the field"));
  const std::string symmetry = lower_case(require_word("the symmetry"));
  form.symmetry =
      static_cast<Symmetry>(choose(symmetry == "hermitian" ? "symmetric" : symmetry, symmetry_words, "the symmetry"));
  require_end_of_record("the symmetry");
  if (!objection_to(form).empty()) reject("{}", objection_to(form));
  return form;
}

template <class T>
T Scanner::read_value(Field field) {
  if (field == Field::pattern) return 1;
  const std::string_view word = require_word("the value");
  const T value = to_real<T>(word, "the value");
  if (field == Field::integer && value != std::trunc(value))
    reject("the value is {}, in a file of integers", shown(word));
  return value;
}

template float Scanner::read_value(Field);
template double Scanner::read_value(Field);

}  // namespace lacuna::detail
