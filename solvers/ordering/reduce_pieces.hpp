#pragma once

#include "sparse/storage/reduce.hpp"

namespace lacuna::detail {

/// As `reduce`, but a single piece is a plain call, with no allocation. The caller has set the floating-point mode.
template <class Piece, class Combine>
auto reduce_pieces(ContextState& context, std::int64_t count, std::int64_t grain, const Piece& piece,
                   const Combine& combine) {
  if (count <= 2 * grain) return piece(0, count);
  return reduce(context, count, grain, piece(0, 0), piece, combine);
}

}  // namespace lacuna::detail
