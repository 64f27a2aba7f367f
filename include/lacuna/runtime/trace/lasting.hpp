// An Eigen expression refers to its operands. So `auto edge = x[j] - x[i];` needs `x[j]` to outlive the statement, as
// an element of a std::vector does. Every function that gives a kernel a vector or a matrix therefore stores the result
// in memory that the trace owns.
#pragma once

#include <cstddef>
#include <new>
#include <type_traits>

#include <lacuna/runtime/trace/var.hpp>

namespace lacuna::detail {

/// Memory that lasts until the kernel's lambda has returned. Throws UsageError outside a kernel.
LACUNA_EXPORT void* trace_memory(std::size_t bytes, std::size_t alignment);

/// The result of `make()`, as an rvalue that lasts until the kernel's lambda has returned. It is never destroyed. A
/// number is returned by value, since Eigen's expressions copy those.
template <class Make>
decltype(auto) lasting(const Make& make) {
  using Result = std::invoke_result_t<const Make&>;
  if constexpr (Operand<std::remove_const_t<Result>>) {
    return make();
  } else {
    return static_cast<Result&&>(*::new (trace_memory(sizeof(Result), alignof(Result))) Result(make()));
  }
}

}  // namespace lacuna::detail
