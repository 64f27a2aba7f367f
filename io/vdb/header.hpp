// A VolumeHeader in OpenVDB's terms.
#pragma once

#include <openvdb/Grid.h>

#include <lacuna/io/volume.hpp>

namespace lacuna::detail {

/// An empty grid of an OpenVDB type. This uses the code in OpenVDB's library, where naming a constructor would
/// compile all of it again.
openvdb::GridBase::Ptr make_grid(const std::string& type);

VolumeHeader header_of(const openvdb::GridBase& grid);
void set_header(openvdb::GridBase& grid, const VolumeHeader& header);

VolumeMetadata metadata_of(const openvdb::MetaMap& entries);
openvdb::MetaMap entries_of(const VolumeMetadata& metadata);

/// The side of a level set's cells, as in TreeStorage::cell_size. Set it after the header, whose transform wins if it
/// was given one.
double cell_size_of(const openvdb::GridBase& grid);
void set_cell_size(openvdb::GridBase& grid, const VolumeHeader& header, double cell_size);

}  // namespace lacuna::detail
