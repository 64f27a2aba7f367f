// A VolumeHeader in OpenVDB's terms.
#pragma once

#include <openvdb/Grid.h>

#include <lacuna/io/volume.hpp>

namespace lacuna::detail {

VolumeHeader header_of(const openvdb::GridBase& grid);
void set_header(openvdb::GridBase& grid, const VolumeHeader& header);

}  // namespace lacuna::detail
