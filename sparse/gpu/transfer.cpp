#include "sparse/gpu/transfer.hpp"

namespace lacuna::detail {

std::shared_ptr<const GpuPattern> upload_pattern(const ContextState& context, const Pattern& pattern) {
  require_fit_for_gpu(pattern.size());
  Buffer<int> offsets(context.memory(), std::int64_t{pattern.rows()} + 1, "a matrix");
  std::copy_n(pattern.offsets(), offsets.size(), offsets.begin());
  return GpuPattern::make(pattern.columns(), {context, std::span<const int>(offsets), "a matrix"},
                          {context, std::span(pattern.indices(), pattern.size()), "a matrix"});
}

std::shared_ptr<const Pattern> download_pattern(ContextState& context, const GpuPattern& pattern) {
  Buffer<int> offsets(context.memory(), pattern.offsets.size(), "a matrix");
  Buffer<int> indices(context.memory(), pattern.size(), "a matrix");
  pattern.offsets.download(offsets);
  pattern.indices.download(indices);
  auto result = std::make_shared<Pattern>(context, pattern.rows(), pattern.columns);
  for (int row = 0; row < pattern.rows(); ++row) result->set_length(row, offsets[row + 1] - offsets[row]);
  result->adopt(std::move(indices));
  return result;
}

}  // namespace lacuna::detail
