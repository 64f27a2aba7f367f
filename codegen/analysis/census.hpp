#pragma once

#include <set>

#include "codegen/analysis/accesses.hpp"
#include "codegen/analysis/row_motion.hpp"

namespace lacuna::detail::passes {

/// What the body of a `parallel_for` is made of, for choosing how to lower it. An access is *provable* if it is to an
/// array, and the motion of its index is known.
struct Census {
  Census(const LoopAccesses& loop, const RowMotion& motion);

  int instructions = 0;
  int pieces = 0;
  int accesses = 0;
  int provable_accesses = 0;
  int rows = 0;            ///< the provable accesses that move one element from cell to cell, or not at all
  int widest_element = 0;  ///< the bytes of a number in memory
  int gathers_in_ragged_loops = 0;
  int work_in_ragged_loops = 0;  ///< a loop is ragged if data decides its length
  bool has_doubles = false;
  bool has_formulas = false;
  bool has_loops = false;
  bool loads_behind_stores = false;  ///< a load overlaps a recent store, as in a red-black sweep or a stencil's scatter
  bool has_only_arrays = true;
  bool has_float_sums = false;
  bool shows_gangs = false;        ///< the order of a log or of a sum's terms would change with the width of a gang
  bool is_repeatable = true;       ///< running an iteration twice does no harm
  bool may_skip_accesses = false;  ///< a provable index may be out of range with no fault

 private:
  void count(const ir::Region& region, bool is_in_loop, bool is_in_ragged_loop);
  void count_access(const MemoryAccess& access);
  [[nodiscard]] bool is_provable(const ir::Instruction& access) const {
    if (!ir::is_access(access.op) || !loop_.signature()[access.attributes.resource].is_array()) return false;
    return motion_.are_known(loop_.of(access).index());
  }

  const LoopAccesses& loop_;
  const RowMotion& motion_;
  std::set<std::int64_t> sums_;
};

}  // namespace lacuna::detail::passes
