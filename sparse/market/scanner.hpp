#pragma once

#include "core/text/word_reader.hpp"
#include "sparse/market/words.hpp"

namespace lacuna::detail {

/// Reads the banner and the values of a Matrix Market file.
class Scanner : public WordReader {
 public:
  explicit Scanner(const std::filesystem::path& path) : WordReader(path, '%') {}

  MatrixMarketForm read_banner();

  template <class T>
  T read_value(Field field);

 private:
  template <std::size_t Count>
  int choose(std::string_view word, const std::array<std::string_view, Count>& words, std::string_view what) const;
};

}  // namespace lacuna::detail
