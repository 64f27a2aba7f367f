#pragma once

#include <cstdint>

#include "core/text/line_reader.hpp"

namespace lacuna::detail {

/// A word made safe to show, whatever the file holds.
LACUNA_EXPORT std::string shown(std::string_view word);
LACUNA_EXPORT std::string lower_case(std::string_view word);

/// Takes the lines of a file apart into words and numbers, in any locale. `what` says, for a message, what was
/// expected.
class LACUNA_EXPORT WordReader : public LineReader {
 public:
  /// A word that begins with `comment` ends its line.
  WordReader(const std::filesystem::path& path, char comment) : LineReader(path), comment_(comment) {}

  /// Moves to the next line. Both return false at the end of the file.
  bool next_line();
  /// Moves to the next line that is neither blank nor a comment.
  bool next_record();
  /// While the line ends in a backslash that is not in a comment, puts the next line in place of the backslash.
  void join_continued_lines();
  [[nodiscard]] bool is_at_end_of_record();
  void require_end_of_record(std::string_view what);

  /// Empty at the end of the line.
  std::string_view next_word();
  std::string_view require_word(std::string_view what);

  std::int64_t read_integer(std::string_view what, std::int64_t least, std::int64_t greatest) {
    return to_integer(require_word(what), what, least, greatest);
  }
  [[nodiscard]] std::int64_t to_integer(std::string_view word, std::string_view what, std::int64_t least,
                                        std::int64_t greatest) const;
  /// A `float` or a `double`.
  template <class T>
  [[nodiscard]] T to_real(std::string_view word, std::string_view what) const;

 private:
  char comment_;
  std::string_view rest_;
  std::string joined_;
};

}  // namespace lacuna::detail
