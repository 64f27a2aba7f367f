#include "sparse/gpu/gpu_csr.hpp"

#include <climits>

#include "core/fail.hpp"

namespace lacuna::detail {

std::shared_ptr<const GpuPattern> GpuPattern::make(int columns, GpuBuffer<int> offsets, GpuBuffer<int> indices) {
  auto pattern = std::make_shared<GpuPattern>();
  pattern->columns = columns;
  pattern->offsets = std::move(offsets);
  pattern->indices = std::move(indices);
  return pattern;
}

std::shared_ptr<const GpuPattern> GpuPattern::empty(const ContextState& context, int rows, int columns) {
  return make(columns, {context, std::int64_t{rows} + 1, "a matrix", Contents::zeros}, {});
}

GpuCsr GpuCsr::with_new_values(Contents contents) const {
  require_fit_for_gpu(size());
  return with_values({*context, size() * size_of(type), "a matrix", contents});
}

GpuCsr GpuCsr::with_values(GpuBuffer<std::byte> buffer) const {
  const auto owner = std::make_shared<GpuBuffer<std::byte>>(std::move(buffer));
  return {context, pattern, block, type, {owner, owner->data()}, routes};
}

GpuCsr GpuCsr::copy() const {
  GpuCsr result = with_new_values();
  gpu().copy(result.values.get(), values.get(), size() * size_of(type));
  return result;
}

/// cuSPARSE counts in 32 bits, and its release notes warn that counts close to 2^31 overflow.
void require_fit_for_gpu(std::int64_t numbers) {
  constexpr std::int64_t most = 2'000'000'000;
  if (numbers <= most) return;
  fail("{} stored numbers are too many for a matrix on a GPU, which takes up to 2 billion; use a CPU context", numbers);
}

}  // namespace lacuna::detail
