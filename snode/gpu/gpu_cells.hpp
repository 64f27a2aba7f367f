// The operations of Field and Tree on the GPU, except the operations on sets. The arguments have been checked. A
// function that returns data to the host waits, and throws the fault of an earlier kernel. Any may throw MemoryError.
#pragma once

#include "snode/gpu/gpu_tree.hpp"

namespace lacuna::detail {

/// The size of a field's whole element, without any padding at its end.
[[nodiscard]] int element_bytes(const Structure& structure, int field);

/// Boxes count from the origin. A box that is read may reach outside the layout; a box that is written may not.
void read_on_gpu(GpuTree& tree, int field, const Region& box, HostElements<void> values);
void read_on_gpu(GpuTree& tree, int field, CellList cells, HostElements<void> values);
void write_on_gpu(GpuTree& tree, int field, const Region& box, HostElements<const void> values);
void write_on_gpu(GpuTree& tree, int field, CellList cells, HostElements<const void> values);

/// Like the functions of TreeStorage with the same names.
void activate_on_gpu(GpuTree& tree, int node, const Cell& cell);
[[nodiscard]] bool is_active_on_gpu(GpuTree& tree, int node, const Cell& cell);
[[nodiscard]] int length_on_gpu(GpuTree& tree, int node, const Cell& cell);
void deactivate_on_gpu(GpuTree& tree, int node, const ChosenCells& cells, Inactive fill);
void clear_lists_on_gpu(GpuTree& tree, int node, const ChosenCells& cells);

void fill_on_gpu(GpuTree& tree, int field, const void* element);
/// Gives each active cell of the field the source's value at that cell.
void copy_field_on_gpu(GpuTree& tree, int field, const GpuTree& source, int source_field);
/// The nodes are sparse and have children, and each is listed before its ancestors.
void prune_on_gpu(GpuTree& tree, std::span<const int> nodes);

}  // namespace lacuna::detail
