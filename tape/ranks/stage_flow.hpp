// What the code of a stage says about the ranks' copies of its data.
#pragma once

#include <set>

#include "runtime/module/compiled_kernel.hpp"
#include "runtime/trace/arguments.hpp"
#include "tape/data/datum.hpp"

namespace lacuna::detail {

/// What a stage's adjoint does to the gradients of arrays and Scalars.
[[nodiscard]] RankFlow rank_flow_of(const CompiledKernel& stage, const Arguments& arguments);

/// The resources that code before the stage's loop writes, and that are therefore each rank's own. It leaves out one
/// that is only set to a number, for the loop to go on from.
[[nodiscard]] std::set<int> written_by_serial_code(const CompiledKernel& stage);

/// How a stage finds the elements that it loads from an array. A rank's own particles are read `in_turn`.
enum class Lookup {
  fixed,    ///< in a parallel loop, at an index that all iterations share
  by_data,  ///< at an index that the loop has loaded
  in_turn,  ///< at an index that follows the loop's counter
};

/// For each resource that the stage's parallel loop loads, the last kind that applies.
[[nodiscard]] std::map<int, Lookup> find_lookups(const CompiledKernel& stage);

}  // namespace lacuna::detail
