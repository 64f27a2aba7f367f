#pragma once

#include <string>

#include "codegen/ir/ir.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::ir {

/// The function as text for people. Values are numbered in order of appearance, and constants stand where they are
/// used.
std::string print(const Function& function);

/// A line for each resource, such as "@0 = field 'u'".
std::string print(const Signature& signature);

}  // namespace lacuna::detail::ir
