// Where a parallel loop loads one element twice, with no write to that data in between, keeps only the first load. That
// also serves the index analysis, which compares values: only then can it see that both indices of `x[to[n]] = 2 *
// x[to[n]]` are the same:
//
//     %a = load @to %n                 %a = load @to %n
//     %x = load @x %a          =>      %x = load @x %a
//     %b = load @to %n                 store @x %a, 2 * %x
//     store @x %b, 2 * %x
#pragma once

#include "codegen/ir/ir.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

ir::Function share_loads(const ir::Function& kernel, const Signature& signature);

}  // namespace lacuna::detail::passes
