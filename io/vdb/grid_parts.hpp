// The parts of a grid in a VDB file. OpenVDB trusts every length that it reads there: a wrong one makes it allocate
// that much, or write past a buffer. So it is given no part that has not been checked here.
#pragma once

#include "io/input_file.hpp"
#include "io/vdb/grid_types.hpp"

namespace lacuna::detail {

// Each starts at its part and stops after it.

openvdb::MetaMap read_metadata(InputFile& file);
void read_transform(InputFile& file, openvdb::GridBase& grid);

/// Goes over the topology and the values without decoding them. Returns about how many bytes OpenVDB's tree will take.
std::int64_t check_tree(InputFile& file, const GridType& type, bool is_half);

/// A tree of halves, as the bytes of a tree of floats that was saved as half. Both hold their runs of values in 16
/// bits, but the latter has 32 for each single value, and leaves out empty runs.
std::string widen_half_tree(InputFile& file, const GridType& type, bool is_half);

}  // namespace lacuna::detail
