#pragma once

#include <span>

#include "core/context_state.hpp"
#include "numerics/arrays/reorder_arguments.hpp"

namespace lacuna::detail {

/// At least one position, in the memory of a context's GPU.
class PositionsOnGpu {
 public:
  PositionsOnGpu(const ContextState& context, const void* coordinates, ScalarType type, std::int64_t count)
      : context_(context), coordinates_(coordinates), type_(type), count_(count) {}

  /// Waits for the GPU.
  [[nodiscard]] CellBounds measure(std::span<const CellAxis> axes) const;
  /// The axes cover the positions, and the keys go from the least significant.
  void sort(std::span<const CellAxis> axes, std::span<const CellKey> keys, int* order) const;

 private:
  [[nodiscard]] PackedPositions along(std::span<const CellAxis> axes) const;

  const ContextState& context_;
  const void* coordinates_;
  ScalarType type_;
  std::int64_t count_;
};

/// For at least one key.
void sort_ranks_on_gpu(const ContextState& context, const KeyRanks& keys, std::int64_t count, int* order);

/// The first position that holds an index out of range, or one that came before; `count` if there is none.
std::int64_t first_misfit_on_gpu(const ContextState& context, const int* order, std::int64_t count);

}  // namespace lacuna::detail
