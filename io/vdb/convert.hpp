// Between OpenVDB's grids and Lacuna's trees, in memory.
#pragma once

#include "core/context_state.hpp"
#include "core/fail.hpp"
#include "io/vdb/grid_types.hpp"
#include "io/vdb/reservation.hpp"

namespace lacuna::detail {

/// OpenVDB runs tasks of its own, even to destroy a grid, so all work on grids goes through here.
inline void run_openvdb(ContextState& context, std::string_view purpose, const std::function<void()>& work) {
  try {
    context.execute(work);
  } catch (const std::bad_alloc&) {
    fail<MemoryError>("the system ran out of memory while {}", purpose);
  }
}

/// The grid must hold a `T`. Throws MemoryError, or a FileError that gives the reason and leaves the caller to say
/// where the grid came from.
template <VdbValue T>
Volume<T> from_grid(Context& context, const openvdb::GridBase& grid, const PlaceFields<T>& place_fields,
                    OtherInactive other_inactive);

/// The grid's memory is added to `reservation` as it grows.
openvdb::GridBase::Ptr to_grid(const FieldHandle& values, const VolumeHeader& header, Reservation& reservation);

}  // namespace lacuna::detail
