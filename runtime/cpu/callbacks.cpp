#include "runtime/module/callbacks.hpp"

#include "core/entry_log.hpp"
#include "core/poll.hpp"
#include "runtime/cpu/tile_cache.hpp"
#include "runtime/module/polling.hpp"
#include "runtime/values/fault.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {
namespace {

void report_fault(FaultSlot* faults, int kind, int resource, int location, int i, int j, int k, int l) noexcept {
  faults->report({static_cast<FaultKind>(kind), resource, location, {i, j, k, l}});
}

/// An exception cannot pass through compiled code, so it becomes the launch's fault. After that nothing more is tried:
/// a kernel that has run out of memory would otherwise throw once for every cell.
template <class Action>
auto guarded(FaultSlot& faults, Action action) noexcept -> decltype(action()) {
  if (faults.out_of_memory.load(std::memory_order_relaxed)) return {};
  try {
    return action();
  } catch (...) {
    faults.out_of_memory = true;
    faults.report({.exception = std::current_exception()});
    return {};
  }
}

BlockNumber activate_slot(FaultSlot* faults, TreeStorage* tree, int node, BlockNumber* slot) noexcept {
  return guarded(*faults, [&] { return tree->activate_slot(node, *slot); });
}

BlockNumber activate_hashed(FaultSlot* faults, TreeStorage* tree, int node, int i, int j, int k, int l) noexcept {
  return guarded(*faults, [&] { return tree->activate(node, {i, j, k, l}).block; });
}

bool find_tiles(FaultSlot* faults, TileTable* table, int lanes) noexcept {
  TileCache& cache = *static_cast<TileCache*>(table);
  const bool is_served = guarded(*faults, [&] {
    cache.serve_misses(lanes);
    return true;
  });
  if (!is_served) cache.give_up();
  return is_served;
}

bool drain_window(FaultSlot* faults, TileTable* table, int lanes) noexcept {
  return guarded(*faults, [&] {
    static_cast<TileCache*>(table)->drain_window(lanes);
    return true;
  });
}

bool drain_sum(FaultSlot* faults, DrainTimer* timer, float* place) noexcept {
  return guarded(*faults, [&] {
    static_cast<LongSums*>(timer)->look_at_atomic(*place);
    return true;
  });
}

bool grow_entries(FaultSlot* faults, EntryCursor* cursor) noexcept {
  return guarded(*faults, [&] {
    cursor->writer->grow();
    return true;
  });
}

bool should_stop() noexcept { return PolledCode::poller().should_stop(); }

}  // namespace

std::string_view runtime_symbol(RuntimeFunction function) {
  constexpr std::string_view symbols[] = {"lacuna_activate_slot", "lacuna_activate_hashed", "lacuna_find_tiles",
                                          "lacuna_grow_entries",  "lacuna_claim_entry",     "lacuna_drain_window",
                                          "lacuna_drain_sum",     "lacuna_active_mask",     "lacuna_match_any",
                                          "lacuna_ballot",        "lacuna_shuffle"};
  return symbols[static_cast<int>(function)];
}

void* callback_address(const std::string& symbol) {
  if (symbol == report_fault_symbol) return reinterpret_cast<void*>(&report_fault);
  if (symbol == should_stop_symbol) return reinterpret_cast<void*>(&should_stop);
  if (symbol == runtime_symbol(RuntimeFunction::activate_slot)) return reinterpret_cast<void*>(&activate_slot);
  if (symbol == runtime_symbol(RuntimeFunction::activate_hashed)) return reinterpret_cast<void*>(&activate_hashed);
  if (symbol == runtime_symbol(RuntimeFunction::find_tiles)) return reinterpret_cast<void*>(&find_tiles);
  if (symbol == runtime_symbol(RuntimeFunction::grow_entries)) return reinterpret_cast<void*>(&grow_entries);
  if (symbol == runtime_symbol(RuntimeFunction::drain_window)) return reinterpret_cast<void*>(&drain_window);
  if (symbol == runtime_symbol(RuntimeFunction::drain_sum)) return reinterpret_cast<void*>(&drain_sum);
  return nullptr;
}

}  // namespace lacuna::detail
