// New values on a known pattern. The first refill searches for each entry's slot, and later ones follow its routes.
#include <atomic>

#include "core/timeline.hpp"
#include "sparse/algebra/convert.hpp"
#include "sparse/assembly/assemble.hpp"
#include "sparse/assembly/entry_bands.hpp"

namespace lacuna::detail {

/// Where each of a sequence of entries went in a pattern.
struct Routes {
  Routes(ContextState& context, const EntryPieces& pieces, const Pattern& pattern)
      : bands(context, pieces, pattern.rows(), pattern.columns()),
        places(context.memory(), bands.entries(), "refilling a matrix") {}

  EntryBands bands;
  Buffer<std::uint16_t> places;  ///< The low bits of each entry's place in its row, in the order of the bands.
};

namespace {

/// Returns false if an entry has no slot in the band.
template <int Area, class T, class Locate>
[[gnu::noinline]] bool sum_band(const EntryPieces& pieces, const EntryBands& bands, int band, const Csr<T>& sum,
                                const Locate locate) {
  const int first_row = bands.first_row(band);
  const int end_row = bands.first_row(band + 1);
  const unsigned rows = end_row - first_row;
  T* values = sum.values.get();
  const std::int64_t* offsets = sum.pattern->offsets();
  prefetch(sum.pattern->indices() + offsets[first_row], sum.pattern->indices() + offsets[end_row]);
  std::fill(sum.at(offsets[first_row]), sum.at(offsets[end_row]), T{0});
  std::int64_t number = bands.entries_before(band);
  return bands.for_each(pieces, band, [&](int row, int column, const void* value) {
    const std::int64_t slot = static_cast<unsigned>(row) - first_row < rows ? locate(number++, row, column) : -1;
    if (slot < 0) [[unlikely]]
      return false;
    for (int k = 0; k < Area; ++k) values[slot * Area + k] += static_cast<const T*>(value)[k];
    return true;
  });
}

/// Sets the values of `sum`, adding each entry at the slot `locate(its number, row, column)`. Gives up at a -1.
template <class T, class Locate>
bool sum_entries(const EntryPieces& pieces, const EntryBands& bands, const Csr<T>& sum, const Locate& locate) {
  std::atomic<bool> inside = true;
  sum.context->parallel_for(bands.count(), 1, [&](std::int64_t begin, std::int64_t end) {
    with_constant_block(sum.block, [&](auto size) {
      for (auto band = static_cast<int>(begin); band < end && inside; ++band) {
        if (!sum_band<size * size>(pieces, bands, band, sum, locate)) inside = false;
      }
    });
  });
  return inside;
}

[[gnu::cold, gnu::noinline, gnu::pure]] std::int64_t find_moved(const Pattern& pattern, int row, int column) {
  return pattern.find(row, column);
}

/// Each route is only a guess, which is checked. An entry that has moved within its band is searched for.
template <class T>
bool sum_along_routes(const EntryPieces& pieces, const Routes& routes, const Csr<T>& sum) {
  const auto follow = [&pattern = *sum.pattern, offsets = sum.pattern->offsets(), indices = sum.pattern->indices(),
                       places = routes.places.data()](std::int64_t number, int row, int column) {
    const std::int64_t slot = offsets[row] + places[number];
    if (slot < offsets[row + 1] && indices[slot] == column) [[likely]]
      return slot;
    return find_moved(pattern, row, column);
  };
  return routes.bands.fits(pieces) && sum_entries(pieces, routes.bands, sum, follow);
}

/// Also records the routes.
template <class T>
bool sum_by_search(const EntryPieces& pieces, Routes& routes, const Csr<T>& sum) {
  const auto search = [&pattern = *sum.pattern, places = routes.places.data()](std::int64_t number, int row,
                                                                               int column) {
    const std::int64_t slot = pattern.find(row, column);
    places[number] = static_cast<std::uint16_t>(slot - pattern.offsets()[row]);
    return slot;
  };
  return sum_entries(pieces, routes.bands, sum, search);
}

/// Nothing if an entry lies outside the pattern.
template <class T>
std::optional<Csr<T>> sum_on_pattern(const Csr<T>& previous, const EntryPieces& pieces) {
  auto sum = Csr<T>::allocate(previous.context, owned_pattern(previous), previous.block);
  sum.routes = previous.routes;
  if (sum.routes && sum_along_routes(pieces, *sum.routes, sum)) return sum;
  const auto routes = std::make_shared<Routes>(*sum.context, pieces, *sum.pattern);
  sum.routes = routes;
  return sum_by_search(pieces, *routes, sum) ? std::optional(sum) : std::nullopt;
}

}  // namespace

template <class T>
Csr<T> reassemble(const Csr<T>& previous, const Entries& entries) {
  const ScopedTimer timer(timeline_of(*previous.context), MatrixWork::assembly);
  if (previous.block != entries.entry_block) {
    return with_block(reassemble(with_block(previous, entries.entry_block), entries), previous.block);
  }
  std::optional<Csr<T>> sum = sum_on_pattern(previous, EntryPieces(entries.runs));
  return sum ? *std::move(sum) : assemble<T>(previous.context, entries);
}

template Csr<float> reassemble(const Csr<float>&, const Entries&);
template Csr<double> reassemble(const Csr<double>&, const Entries&);

}  // namespace lacuna::detail
