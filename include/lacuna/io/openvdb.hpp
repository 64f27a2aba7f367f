// To and from OpenVDB's grids in memory. <lacuna/io.hpp> leaves this header out. A program that includes it must itself
// link the OpenVDB that Lacuna was built with; the symbols carry its version, so another one fails to link.
#pragma once

#include <openvdb/Grid.h>

#include <lacuna/io/vdb.hpp>

namespace lacuna {

namespace detail {
template <class T>
LACUNA_EXPORT Volume<T> copy_of_grid(Context& context, const openvdb::GridBase& grid,
                                     const PlaceFields<T>& place_fields, OtherInactive other_inactive);
}

/// Copies a grid, as VdbFile::read does. Throws UsageError if the grid does not hold a `T` in OpenVDB's standard tree,
/// has coordinates out of range or would lose inactive values. Throws MemoryError past the limit.
template <VdbValue T = float>
[[nodiscard]] Volume<T> from_openvdb(Context& context, const openvdb::GridBase& grid,
                                     const std::type_identity_t<PlaceFields<T>>& place_fields = {},
                                     OtherInactive other_inactive = OtherInactive::refuse) {
  return detail::copy_of_grid<T>(context, grid, place_fields, other_inactive);
}

/// Copies a field, as write_vdb does. `openvdb::gridPtrCast` gives the result its type, such as FloatGrid or Vec3SGrid.
[[nodiscard]] LACUNA_EXPORT openvdb::GridBase::Ptr to_openvdb(const VdbOutput& volume);

}  // namespace lacuna
