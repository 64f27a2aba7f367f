// The functions outside a kernel that its machine code can call. Code refers to them by name only.
#pragma once

#include <string>
#include <string_view>

#include "codegen/ir/fault.hpp"
#include "codegen/passes/program.hpp"

namespace lacuna::detail {

/// (faults, kind, resource, location, four coordinates)
inline constexpr std::string_view report_fault_symbol = "lacuna_report_fault";

std::string_view runtime_symbol(RuntimeFunction function);

/// One thread's part in one scatter of a task.
struct ScatterRun {
  const Scatter& scatter;
  ScatterTiles tiles;

  /// What goes wrong becomes a fault.
  void flush(ir::FaultSlot& faults, int slot) noexcept;
};

/// The vector maths functions that suit a processor. They are SLEEF's "deterministic" ones, in which no lane's result
/// depends on the other lanes.
struct MathLibrary {
  enum class Instructions { sse2, avx2, neon };
  Instructions instructions;

  [[nodiscard]] int lanes(ir::Type type) const {
    return (instructions == Instructions::avx2 ? 32 : 16) / size_of(type);
  }
  [[nodiscard]] std::string symbol(Op op, ir::Type type) const;
};

/// The address of any of the above. Throws Error if the maths library lacks it.
void* runtime_address(const std::string& symbol);

}  // namespace lacuna::detail
