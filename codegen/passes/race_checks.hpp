// Checks for races as a loop runs, where its indices are computed and so prove nothing.
//
// Each element of the data in question has a *stamp*, which says who has used it in this loop and how. Every access
// updates that by compare-and-swap, and it is a fault if the element has then been used by two iterations and in two
// ways. That is exact, but an atomic costs many times what a store does. So a cheaper *rehearsal* comes first where it
// can:
//
// 1. A loop computes the indices of the writes alone, sets a byte for each, and counts them.
// 2. Another looks for a byte that is set at the indices of the loads.
// 3. A third counts the bytes that are set, and clears them.
//
// If the counts agree and no load met a byte, no element is shared, and the real loop skips its stamps. It also skips
// them, and the rehearsal, when the launch's numbers keep the indices apart, as in `x(next, i) = x(now, i - 1)`.
#pragma once

#include "codegen/ir/ir.hpp"
#include "codegen/ir/resources.hpp"

namespace lacuna::detail::passes {

/// Where the checks keep their notes. Each call adds a resource with the coordinates of the one that is given.
class RaceNotes {
 public:
  /// The upper bits of a stamp say which loop wrote it. Loops are numbered from 1, so that stamps need no clearing.
  static constexpr int loop_bits = 24;

  struct Stamps {
    int resource;    ///< of u64
    int first_loop;  ///< the parameter, a u32, that has the first of `loops` numbers which no stamp has yet
  };

  virtual Stamps stamps(int resource, int loops) = 0;
  /// Bytes that are 0, and must be left so. Only for arrays.
  virtual int marks(int array) = 0;

 protected:
  ~RaceNotes() = default;
};

bool has_checked_loop(const ir::Function& kernel);

/// Adds the checks to the loops that have `is_checked`.
ir::Function add_race_checks(const ir::Function& kernel, const ir::Resources& resources, RaceNotes& notes,
                             bool may_rehearse);

}  // namespace lacuna::detail::passes
