// The operations of Field and Tree on the card, apart from those that work on sets. Their arguments have been checked.
// Those that hand something to the host wait, and throw the fault of an earlier kernel. Any may throw MemoryError.
#pragma once

#include "snode/gpu/gpu_tree.hpp"

namespace lacuna::detail {

/// The size of a field's whole element, without any padding at its end.
[[nodiscard]] int element_bytes(const Structure& structure, int field);

/// Boxes count from the origin. Only what is read may be outside the layout.
void read_on_card(GpuTree& tree, int field, const Region& box, HostElements<void> values);
void read_on_card(GpuTree& tree, int field, CellList cells, HostElements<void> values);
void write_on_card(GpuTree& tree, int field, const Region& box, HostElements<const void> values);
void write_on_card(GpuTree& tree, int field, CellList cells, HostElements<const void> values);

/// As the functions of TreeStorage.
void activate_on_card(GpuTree& tree, int node, const Cell& cell);
[[nodiscard]] bool is_active_on_card(GpuTree& tree, int node, const Cell& cell);
[[nodiscard]] int length_on_card(GpuTree& tree, int node, const Cell& cell);
void deactivate_on_card(GpuTree& tree, int node, const ChosenCells& cells, Inactive fill);
void clear_lists_on_card(GpuTree& tree, int node, const ChosenCells& cells);

void fill_on_card(GpuTree& tree, int field, const void* element);
/// Gives each active cell of the field what the source reads as there.
void copy_on_card(GpuTree& tree, int field, const GpuTree& source, int source_field);
/// The nodes are sparse and have children, and each comes before those above it.
void prune_on_card(GpuTree& tree, std::span<const int> nodes);

}  // namespace lacuna::detail
