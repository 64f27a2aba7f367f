#pragma once

#include "tape/tape_state.hpp"

namespace lacuna::detail {

/// A step for a matrix operation, a solve or the like. TapeState::meet must have seen the rule's data.
std::unique_ptr<Step> make_rule_step(TapeState& tape, Rule rule);

}  // namespace lacuna::detail
