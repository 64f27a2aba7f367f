#pragma once

#include <optional>

#include "sparse/assembly/band.hpp"

namespace lacuna::detail {

/// Sums a band with no sorting, in a dense table of its rows and the pages of columns that it uses. That is faster
/// where the rows are long and share their columns, as those of a mesh in a good order do.
template <class T>
class BandTable {
 public:
  explicit BandTable(ContextState& context)
      : ranks_(context), stored_(context, Contents::zeros), sums_(context, Contents::zeros) {}

  /// Returns how many different positions the band has, or nothing if its table would be too large or too empty.
  /// After a success, `write` must come next.
  std::optional<std::int64_t> prepare(const Band<T>& band);
  void write(const Band<T>& band, const BandOutput<T>& output);

 private:
  /// A bit for each column of a page.
  using Word = std::uint32_t;
  static constexpr unsigned page_size = 32;

  bool list_pages(const Band<T>& band);
  template <int Area>
  void fill(const Band<T>& band);
  template <int Area>
  void drain(const Band<T>& band, BandOutput<T> output);

  std::vector<int> pages_;  // the first column of each that is in use
  Scratch<int> ranks_;      // of each page from the least column on, among those in use
  // For each row, for each page in use. Both are all zeros between bands.
  Scratch<Word> stored_;
  Scratch<T> sums_;
};

}  // namespace lacuna::detail
