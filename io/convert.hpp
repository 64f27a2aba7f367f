// Between OpenVDB's grids and Lacuna's trees, in memory. OpenVDB runs tasks of its own, even to destroy a grid, so call
// these inside ContextState::execute.
#pragma once

#include <openvdb/openvdb.h>

#include <lacuna/io/vdb.hpp>

namespace lacuna::detail {

/// Throws MemoryError, or a FileError that gives the reason and leaves the caller to name the file.
Volume<float> from_grid(Context& context, const openvdb::FloatGrid& grid, const VdbReadOptions<float>& options);

openvdb::GridBase::Ptr to_grid(const Field<float, 3>& values, const VolumeHeader& header);

}  // namespace lacuna::detail
