#include "sparse/assembly/band_table.hpp"

#include "core/platform/processor.hpp"

namespace lacuna::detail {

/// Returns where its words start, or 0 if there is no room for them.
template <class T>
[[gnu::noinline]] std::uint32_t BandTable<T>::add_page(unsigned page) {
  const std::int64_t used = std::ssize(pages_) * rows_;
  if (used + rows_ > most_words_) return 0;
  pages_.push_back(page);
  std::fill_n(words_.data() + 1 + used, rows_, Word{});
  return starts_[page] = static_cast<std::uint32_t>(1 + used);
}

/// This waits for memory, so whatever can be done as an entry arrives costs little.
template <class T>
template <int Area>
bool BandTable<T>::mark(const EntryPieces& pieces, const EntryBands& bands, int band) {
  Word* const words = words_.reserve(1 + most_words_);
  std::uint32_t* bit = bits_.reserve(entries_);
  T* value = values_.reserve(entries_ * Area);
  const std::uint32_t* const starts = starts_.data();
  const int first_row = first_row_;
  return bands.for_each(pieces, band, [&](int row, unsigned column, const void* address) {
    std::uint32_t start = starts[column / page_size];
    if (start == 0) [[unlikely]] {
      start = add_page(column / page_size);
      if (start == 0) return false;
    }
    const std::uint32_t word = start + (row - first_row);
    words[word].stored |= 1U << column % page_size;
    *bit++ = word * page_size + column % page_size;
    for (int k = 0; k < Area; ++k) *value++ = static_cast<const T*>(address)[k];
    return true;
  });
}

template <class T>
void BandTable<T>::count_slots() {
  std::uint32_t slots = 0;
  for (int row = 0; row < rows_; ++row) {
    for (const unsigned page : pages_) {
      Word& word = words_.data()[starts_[page] + row];
      word.slots_before = std::exchange(slots, slots + std::popcount(word.stored));
    }
  }
  slots_ = slots;
}

template <class T>
std::optional<std::int64_t> BandTable<T>::prepare(const EntryPieces& pieces, const EntryBands& bands, int band) {
  constexpr std::int64_t largest_table_bytes = 1 << 20;
  if (columns_ > bands.entries()) return std::nullopt;  // `starts_` could outweigh the matrix
  if (starts_.size() == 0) starts_ = {context_->memory(), divide_up(columns_, page_size), assembling, Contents::zeros};
  for (const unsigned page : pages_) starts_[page] = 0;
  pages_.clear();

  first_row_ = bands.first_row(band);
  rows_ = bands.first_row(band + 1) - first_row_;
  entries_ = bands.entries_before(band + 1) - bands.entries_before(band);
  most_words_ = std::min<std::int64_t>(entries_, largest_table_bytes / sizeof(Word));
  if (!with_constant_block(block_, [&](auto size) { return mark<size * size>(pieces, bands, band); })) {
    return std::nullopt;
  }
  std::ranges::sort(pages_);
  run_widely([&] { count_slots(); });
  return slots_;
}

template <class T>
void BandTable<T>::write_columns(BandOutput<T> output) {
  for (int row = 0; row < rows_; ++row) {
    const int* row_begin = output.columns;
    for (const unsigned page : pages_) {
      for (std::uint32_t rest = words_.data()[starts_[page] + row].stored; rest != 0; rest &= rest - 1) {
        *output.columns++ = static_cast<int>(page * page_size + std::countr_zero(rest));
      }
    }
    output.pattern.set_length(first_row_ + row, output.columns - row_begin);
  }
}

template <class T>
template <int Area>
void BandTable<T>::sum(T* sums) {
  std::fill_n(sums, std::size_t{slots_} * Area, T{0});
  const Word* words = words_.data();
  const T* value = values_.data();
  for (const std::uint32_t bit : std::span(bits_.data(), entries_)) {
    const Word word = words[bit / page_size];
    const std::size_t slot = word.slots_before + std::popcount(word.stored & ((1U << bit % page_size) - 1));
    for (int k = 0; k < Area; ++k) sums[slot * Area + k] += *value++;
  }
}

template <class T>
void BandTable<T>::write(const BandOutput<T>& output) {
  write_columns(output);
  with_constant_block(block_, [&](auto size) { run_widely([&] { sum<size * size>(output.sums); }); });
}

template class BandTable<float>;
template class BandTable<double>;

}  // namespace lacuna::detail
