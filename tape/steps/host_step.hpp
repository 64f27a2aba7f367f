#pragma once

#include "tape/step.hpp"

namespace lacuna::detail {

/// A step for a host operation, such as a fill, a copy or a change of topology. If `is_constant` is set, no gradient
/// flows to the operation's source.
std::unique_ptr<Step> make_host_step(const HostOperation& operation, bool is_constant);

}  // namespace lacuna::detail
