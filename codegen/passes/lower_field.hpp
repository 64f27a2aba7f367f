#pragma once

#include "codegen/passes/task_builder.hpp"

namespace lacuna::detail::passes {

/// Lowers an access to a field or a node at any coordinates. The lanes are grouped by container and the tree is
/// walked once for each group, activating on the way if the access writes. Returns its results.
///
/// The last walk is remembered, unless this only reads and `may_activate` says that the task can change its outcome.
Values lower_field_access(TaskBuilder& code, const ir::Instruction& access, const Point& coordinates,
                          const Values& components, bool may_activate);

}  // namespace lacuna::detail::passes
