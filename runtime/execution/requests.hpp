// The deactivations and prints that a task leaves to be done after it.
#pragma once

#include "runtime/trace/resources.hpp"

namespace lacuna::detail {

/// Makes a log whose entries are Requests.
std::unique_ptr<EntryLog> new_request_log(ContextState& context);

void carry_out(const std::vector<EntrySegment>& requests, const Resources& resources);

}  // namespace lacuna::detail
