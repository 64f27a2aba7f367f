// What two ranks did to their copies of an element can be merged if both added, say. But `*=` leaves no trace of its
// factor in a zero, and a field that gets sums here and maxima there does not show which was which. So a loop with such
// writes also logs those that go to another rank's cells, or to an array that all ranks have, and the log is replayed.
//
//     u[to[n]] *= f[n]      =>      u[to[n]] *= f[n];  if foreign[to[n] / 8]: append (site, to[n], f[n]) to the log
#pragma once

#include <map>
#include <optional>

#include "codegen/ir/ir.hpp"
#include "runtime/module/bindings.hpp"

namespace lacuna::detail::reach {

/// By resource: how many cells a block has along each axis, or nothing for an array.
using LoggedResources = std::map<int, std::optional<Cell>>;

struct WriteLog {
  /// One write of the loop.
  struct Site {
    int resource;
    Op combiner;  ///< `select` for a store
    Type type;    ///< of its terms
    int component;
    bool is_passive;
  };

  std::vector<Site> sites;
  /// A field with one axis. An entry is the number of its site, then the coordinates, then the terms, each as a Word.
  int words = -1;
  int length = -1;  ///< a Scalar that counts the words
  /// For each logged field: a field of bytes with a cell for each block. Set it to 1 for the blocks of other ranks.
  std::map<int, int> foreign_blocks;
};

ir::Function log_writes(const ir::Function& stage, const LoggedResources& resources, Bindings& bindings, WriteLog& log);

}  // namespace lacuna::detail::reach
