#include "sparse/assembly/band_table.hpp"

namespace lacuna::detail {

template <class T>
bool BandTable<T>::list_pages(const Band<T>& band) {
  constexpr std::int64_t largest_table_bytes = 1 << 20;
  const std::int64_t most_words = std::min<std::int64_t>(
      std::ssize(band.positions) / 2, largest_table_bytes / (page_size * band.block * band.block * sizeof(T)));
  const int least = band.least_column;
  const std::int64_t span = (band.greatest_column - least) / page_size + 1;
  if (band.rows > most_words || span > std::ssize(band.positions)) return false;

  int* ranks = ranks_.reserve(span);
  std::fill_n(ranks, span, -1);
  for (const Position position : band.positions) ranks[(position.column - least) / page_size] = 0;
  pages_.clear();
  for (int page = 0; page < span; ++page) {
    if (ranks[page] < 0) continue;
    ranks[page] = static_cast<int>(pages_.size());
    pages_.push_back(least + page * page_size);
  }
  return band.rows * std::ssize(pages_) <= most_words;
}

template <class T>
template <int Area>
void BandTable<T>::fill(const Band<T>& band) {
  const std::size_t pages = pages_.size();
  Word* stored = stored_.reserve(band.rows * pages);
  T* sums = sums_.reserve(band.rows * pages * page_size * Area);
  const int* ranks = ranks_.data();
  const int least = band.least_column;
  const T* value = band.values;
  for (const Position position : band.positions) {
    const unsigned column = position.column - least;
    const std::size_t word = position.row * pages + ranks[column / page_size];
    stored[word] |= Word{1} << column % page_size;
    for (int k = 0; k < Area; ++k) sums[(word * page_size + column % page_size) * Area + k] += *value++;
  }
}

template <class T>
std::optional<std::int64_t> BandTable<T>::prepare(const Band<T>& band) {
  if (!list_pages(band)) return std::nullopt;
  with_constant_block(band.block, [&](auto size) { fill<size * size>(band); });
  std::int64_t different = 0;
  for (const Word word : std::span(stored_.data(), band.rows * pages_.size())) {
    if (word != 0) different += std::popcount(word);
  }
  return different;
}

template <class T>
template <int Area>
void BandTable<T>::drain(const Band<T>& band, BandOutput<T> output) {
  Word* word = stored_.data();
  T* sums = sums_.data();
  for (int row = 0; row < band.rows; ++row) {
    const int* row_begin = output.columns;
    for (const int first_column : pages_) {
      for (Word rest = std::exchange(*word++, 0); rest != 0; rest &= rest - 1) {
        const int column = std::countr_zero(rest);
        *output.columns++ = first_column + column;
        for (int k = 0; k < Area; ++k) *output.sums++ = std::exchange(sums[column * Area + k], T{0});
      }
      sums += page_size * Area;
    }
    output.pattern.set_length(band.first_row + row, output.columns - row_begin);
  }
}

template <class T>
void BandTable<T>::write(const Band<T>& band, const BandOutput<T>& output) {
  with_constant_block(band.block, [&](auto size) { drain<size * size>(band, output); });
}

template class BandTable<float>;
template class BandTable<double>;

}  // namespace lacuna::detail
