// What compiling a kernel needs of the operating system.
#pragma once

#include <functional>
#include <string>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

/// Calls `work` on a new thread and waits for it, so that compiling depends on neither the size of the caller's stack
/// nor its floating-point mode. Throws what `work` throws, and MemoryError if no thread can be had.
LACUNA_EXPORT void on_compiler_thread(const std::function<void()>& work);

/// A symbol of the loaded library that holds `neighbor`, or null.
LACUNA_EXPORT void* find_symbol_beside(const void* neighbor, const std::string& symbol);

}  // namespace lacuna::detail
