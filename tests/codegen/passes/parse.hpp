#pragma once

#include <string_view>

#include "codegen/ir/ir.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::testing {

/// Reads IR from before lowering, in the form that `ir::print` writes, and verifies it. Values may have any names, such
/// as `%sum`. A whole number is an i32, unless the operation's other operands or its resource say otherwise. Throws
/// std::invalid_argument, with the line, for text that it cannot read, and InternalError for IR that is not valid.
detail::ir::Function parse_ir(std::string_view text, const detail::Signature& signature);

}  // namespace lacuna::testing
