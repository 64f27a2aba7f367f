// Each of these waits for the GPU once, to learn its total, and leaves the writing queued.
#pragma once

#include <optional>

#include <lacuna/core/array.hpp>

#include "core/array/array_state.hpp"
#include "numerics/arrays/scan_arguments.hpp"

namespace lacuna::detail {

/// Returns the total. If a sum overflows, it returns nothing and writes nothing.
std::optional<std::int64_t> scan_integers_on_gpu(const ContextState& context, const ScannedArray& array);
double scan_reals_on_gpu(const ContextState& context, const ScannedArray& array);

Array<int> indices_where_on_gpu(const ArrayState& flags);

}  // namespace lacuna::detail
