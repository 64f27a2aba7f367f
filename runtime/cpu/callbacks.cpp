#include "runtime/module/callbacks.hpp"

#include "core/entry_log.hpp"
#include "runtime/cpu/scatter_memory.hpp"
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

bool flush_tile(FaultSlot* faults, ScatterRun* run, int slot) noexcept {
  run->flush(*faults, slot);
  return true;
}

bool grow_entries(FaultSlot* faults, EntryCursor* cursor) noexcept {
  return guarded(*faults, [&] {
    cursor->writer->grow();
    return true;
  });
}

}  // namespace

void ScatterRun::flush(FaultSlot& faults, int slot) noexcept {
  const std::optional<Cell> outside = guarded(faults, [&] { return tiles.flush(slot); });
  if (outside) faults.report({FaultKind::out_of_range, scatter.resource, scatter.location, *outside});
}

std::string_view runtime_symbol(RuntimeFunction function) {
  constexpr std::string_view symbols[] = {"lacuna_activate_slot", "lacuna_activate_hashed", "lacuna_flush_tile",
                                          "lacuna_grow_entries", "lacuna_claim_entry"};
  return symbols[static_cast<int>(function)];
}

void* callback_address(const std::string& symbol) {
  if (symbol == report_fault_symbol) return reinterpret_cast<void*>(&report_fault);
  if (symbol == runtime_symbol(RuntimeFunction::activate_slot)) return reinterpret_cast<void*>(&activate_slot);
  if (symbol == runtime_symbol(RuntimeFunction::activate_hashed)) return reinterpret_cast<void*>(&activate_hashed);
  if (symbol == runtime_symbol(RuntimeFunction::flush_tile)) return reinterpret_cast<void*>(&flush_tile);
  if (symbol == runtime_symbol(RuntimeFunction::grow_entries)) return reinterpret_cast<void*>(&grow_entries);
  return nullptr;
}

}  // namespace lacuna::detail
