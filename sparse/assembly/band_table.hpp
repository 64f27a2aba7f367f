#pragma once

#include <optional>

#include "sparse/assembly/band.hpp"

namespace lacuna::detail {

/// Sums a band with no sorting. A table has a bit for each row of the band and each column of the pages that the band
/// uses. An entry's slot is the number of set bits before the entry's own bit. This is faster than sorting where the
/// rows are long and share their columns, as in a well-ordered mesh.
template <class T>
class BandTable {
 public:
  BandTable(ContextState& context, int columns, int block)
      : context_(&context), columns_(columns), block_(block), words_(context), bits_(context), values_(context) {}

  /// Returns how many different positions the band has, or nothing if its table would be too large or too empty.
  std::optional<std::int64_t> prepare(const EntryPieces& pieces, const EntryBands& bands, int band);
  void write(const BandOutput<T>& output);

 private:
  static constexpr unsigned page_size = 32;

  /// One row of one page.
  struct Word {
    std::uint32_t stored = 0;  ///< A bit for each column.
    std::uint32_t slots_before = 0;
  };

  template <int Area>
  bool mark(const EntryPieces& pieces, const EntryBands& bands, int band);
  std::uint32_t add_page(unsigned page);
  void count_slots();
  void write_columns(BandOutput<T> output);
  template <int Area>
  void sum(T* sums);

  ContextState* context_;
  int columns_;
  int block_;
  /// Where each page's words start, or 0 if the band does not use it.
  Buffer<std::uint32_t> starts_;

  // Of the band.
  int first_row_ = 0;
  int rows_ = 0;
  std::int64_t entries_ = 0;
  std::int64_t most_words_ = 0;
  std::uint32_t slots_ = 0;
  std::vector<unsigned> pages_;  // those in use
  Scratch<Word> words_;          // from 1 on: for each page as it was met, for each row
  Scratch<std::uint32_t> bits_;  // for each entry, which of the table's bits it has
  Scratch<T> values_;
};

}  // namespace lacuna::detail
