// The layouts that `lacuna layouts` and the benchmarks compare.
#pragma once

#include <string>
#include <vector>

#include <lacuna/snode/layout.hpp>

namespace lacuna::cli {

struct Candidate {
  enum class Top { dense, pointer, hash };

  Top top = Top::dense;
  bool bitmasked = false;
  int block = 0;  ///< the side of a block, if there are any
  Storage storage = Storage::separate;

  /// As in "pointer.bitmasked(8)".
  [[nodiscard]] std::string shape_name() const;
  [[nodiscard]] std::string storage_name() const { return storage == Storage::separate ? "separate" : "interleaved"; }
};

std::vector<Candidate> all_candidates();

/// A candidate that has been made large enough for a box.
struct FittedLayout {
  /// Throws UsageError if the box is too large for this kind of layout.
  FittedLayout(const Candidate& candidate, const Box<3>& bounds);

  Layout<3> layout;
  Node<3> cells;
  std::string code;  ///< the C++ that builds it
};

}  // namespace lacuna::cli
