#pragma once

#include <cstdint>
#include <functional>

namespace lacuna::detail {

/// Calls `work` on a new thread and waits for it, so that compiling depends on neither the size of the caller's stack
/// nor its floating-point mode. Throws what `work` throws, and MemoryError if no thread can be had.
void on_compiler_thread(const std::function<void()>& work);

/// LLVM cannot recover from a failed allocation. So this throws MemoryError unless the system would now grant all that
/// LLVM may need for so many instructions of lowered code.
void require_room_to_compile(std::int64_t instructions);

}  // namespace lacuna::detail
