#pragma once

#include <string>

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::ir {

/// The function as text for people. Values are numbered in order of appearance, and constants stand where they are
/// used.
std::string print(const Function& function);

}  // namespace lacuna::detail::ir
