#pragma once

#include <variant>

#include <lacuna/core/array.hpp>
#include <lacuna/core/scalar.hpp>
#include <lacuna/snode/field.hpp>

namespace lacuna::detail {

/// An Array, a Scalar or a Field, with its type erased.
using DataHandle = std::variant<ArrayHandle, FieldHandle>;

}  // namespace lacuna::detail
