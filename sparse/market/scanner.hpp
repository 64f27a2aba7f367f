#pragma once

#include <cstdint>

#include "sparse/market/line_reader.hpp"
#include "sparse/market/words.hpp"

namespace lacuna::detail {

/// Takes a Matrix Market file apart into its banner and numbers. `what` says, for a message, what was expected.
class Scanner : public LineReader {
 public:
  using LineReader::LineReader;

  MatrixMarketForm read_banner();

  /// Moves to the next line that is neither blank nor a comment. Returns false at the end of the file.
  bool next_record();
  void require_end_of_record(std::string_view what);

  std::int64_t read_integer(std::string_view what, std::int64_t least, std::int64_t greatest);

  template <class T>
  T read_value(Field field);

 private:
  /// Empty at the end of the line.
  std::string_view next_word();
  std::string_view require_word(std::string_view what);

  template <std::size_t Count>
  int choose(std::string_view word, const std::array<std::string_view, Count>& words, std::string_view what) const;

  std::string_view rest_;
};

}  // namespace lacuna::detail
