#pragma once

#include "codegen/lower/task_builder.hpp"

namespace lacuna::detail::passes {

struct AccessHints {
  bool may_activate;  ///< the task can change the outcome of a walk, so a read cannot reuse an earlier walk
  bool along_row;     ///< the lanes probably go to consecutive cells
  Value fits{};       ///< if set, the cell counts as outside the layout unless this holds
};

/// Whether all the guards of an access hold (see index_guards.hpp).
Expression all_hold(TaskBuilder& code, std::span<const Value> guards);

/// Lowers an access to a field or a node at any coordinates. The lanes are grouped by container and the tree is
/// walked once for each group, activating on the way if the access writes. Returns the access's results.
Values lower_field_access(TaskBuilder& code, const ir::Instruction& access, const Point& coordinates,
                          const Values& components, AccessHints hints);

}  // namespace lacuna::detail::passes
