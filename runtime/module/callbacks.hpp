// The functions of the runtime that compiled code can call. Code refers to them by name only.
#pragma once

#include <string>
#include <string_view>

namespace lacuna::detail {

/// What lowered code can `call`. On the CPU each function takes the launch's FaultSlot first. On a GPU, an allocator
/// replaces the tree and the node.
enum class RuntimeFunction {
  activate_slot,    ///< (tree, node, slot) gives the slot's block, which is a shared one if memory ran out
  activate_hashed,  ///< (tree, node, four coordinates) likewise
  find_tiles,       ///< (a TileTable, lanes) serves the lanes that missed
  grow_entries,     ///< (cursor) gives whether there is now room for an entry
  claim_entry,      ///< on a GPU: (a log's count) adds one, and gives the old count
  drain_window,     ///< (a TileTable, lanes) may drain the windows of the lanes that ask (long_sums.hpp)
  drain_sum,        ///< (a DrainTimer, a float's address) likewise; gpu/callbacks.cu has a GPU's arguments

  // Each of these is one instruction of a GPU. A mask has a bit for each thread of a warp that makes the same call.
  active_mask,  ///< () gives the mask of the threads that are here together
  match_any,    ///< (a mask, an integer) gives the mask of the threads that have the same integer
  ballot,       ///< (a mask, a boolean) gives the mask of the threads whose boolean is true
  shuffle,      ///< (a mask, a number, a thread) gives that thread's number
};

/// (faults, kind, resource, location, four coordinates)
inline constexpr std::string_view report_fault_symbol = "lacuna_report_fault";

std::string_view runtime_symbol(RuntimeFunction function);

/// The address of a CPU callback, or null if `symbol` names none.
void* callback_address(const std::string& symbol);

}  // namespace lacuna::detail
