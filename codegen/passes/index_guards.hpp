// A hash node has cells at both ends of the range of `int`, so `u[i + 1]` at the largest `i` would wrap around to a
// real cell. This pass follows the sums and products that lead to each index in 64 bits too, and marks the access as
// outside the layout where the two disagree: a load then gives the background, and a write is a fault.
//
// A spatial hash, such as `i * 73856093 + j * 19349663`, is meant to wrap. It shows in a factor that is a large, odd
// number from the host, or in an exclusive or. Products of a hash wrap too, and so do its sums with large terms.
//
//     %x = load @u %i + 1      =>      %fits = (the i32 sum %i + 1) == (the i64 sum %i + 1)
//                                      %x = load @u %i + 1, guarded by %fits
#pragma once

#include "codegen/ir/builder.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail::passes {

/// Sets `is_guarded` on the accesses that need it, or gives nothing if none does. Only lowering and the interpreter
/// know that attribute, so no other pass may follow.
std::optional<ir::Function> guard_indices(const ir::Function& kernel, const Signature& signature,
                                          ir::Builder::Mode mode);

}  // namespace lacuna::detail::passes
