#pragma once

#include "core/recorder.hpp"
#include "runtime/module/footprint.hpp"
#include "runtime/trace/arguments.hpp"

namespace lacuna::detail {

/// For a matrix builder this gives the opaque Datum, which represents data with no derivative.
Datum datum_of(const Resources& resources, int resource);
Change change_of(const ResourceUse& use);

/// Call this before a launch. It notifies the watchers of the launch's trees, and prepares the derivatives that the
/// launch uses. Throws UsageError if the launch reads a gradient that is incomplete.
void prepare_changes(const Footprint& footprint, const Resources& resources);

}  // namespace lacuna::detail
