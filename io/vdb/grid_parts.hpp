// The parts of a grid in a VDB file. OpenVDB trusts every length that it reads, and a wrong length makes it allocate
// that much or write past a buffer. So every part is checked here before OpenVDB sees it.
#pragma once

#include "io/input_file.hpp"
#include "io/vdb/grid_types.hpp"

namespace lacuna::detail {

// Each function starts reading at its part of the grid, and stops after that part.

openvdb::MetaMap read_metadata(InputFile& file);
void read_transform(InputFile& file, openvdb::GridBase& grid);

/// Goes over the topology and the values without decoding them. Returns about how many bytes OpenVDB's tree will take.
std::int64_t check_tree(InputFile& file, const GridType& type, bool is_half);

/// Rewrites a tree of halves as the bytes of a tree of floats that was saved as half. Both forms hold runs of values in
/// 16 bits, but a tree of floats has 32 bits for each single value, and leaves out empty runs.
std::string widen_half_tree(InputFile& file, const GridType& type, bool is_half);

}  // namespace lacuna::detail
