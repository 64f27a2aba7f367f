#include "io/restart/format.hpp"

#include <algorithm>

namespace lacuna::detail::restart {

ActiveCells ActiveCells::of(BitList& bits) {
  ActiveCells cells;
  bits.for_each_set([&](std::int64_t index) {
    if (cells.runs.empty() || cells.runs.back().end != index) cells.runs.push_back({index, index});
    ++cells.runs.back().end;
  });
  return cells;
}

ActiveCells ActiveCells::divided(std::int64_t cells) const {
  ActiveCells finer = *this;
  for (Run& run : finer.runs) run = {run.begin * cells, run.end * cells};
  return finer;
}

bool ActiveCells::contains(const ActiveCells& other) const {
  return std::ranges::all_of(other.runs, [&](const Run& inner) {
    const auto outer = std::ranges::lower_bound(runs, inner.end, {}, &Run::end);
    return outer != runs.end() && outer->begin <= inner.begin;
  });
}

}  // namespace lacuna::detail::restart
