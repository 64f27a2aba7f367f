// A rank's own check for races (passes/race_checks.hpp) sees only its own iterations. So a loop that may race also
// marks each element that it uses, in one field for each way of using it, and the ranks then compare their marks.
//
//     x[to[n]] = 2 * x[from[n]]      =>      loaded[from[n]] = 1;  stored[to[n]] = 1;  x[to[n]] = 2 * x[from[n]]
//
// The activity of a node's cells has two ways: finding a cell inactive, and writing to it.
#pragma once

#include "codegen/reach/stage_reach.hpp"
#include "runtime/module/bindings.hpp"

namespace lacuna::detail::reach {

struct UseMarks {
  Suspect suspect;
  Use use;
  int field;  ///< A resource of bytes, with the suspect's coordinates. A Scalar is its cell 0.
};

/// Adds a field to `marks` for each use that the stage's loop makes of one of the suspects.
ir::Function mark_uses(const ir::Function& stage, const std::set<Suspect>& suspects, Bindings& bindings,
                       std::vector<UseMarks>& marks);

}  // namespace lacuna::detail::reach
