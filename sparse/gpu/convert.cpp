// The same numbers in another arrangement, on the GPU.
#include "sparse/gpu/convert.hpp"

#include "sparse/gpu/algebra.hpp"

extern "C" const char lacuna_convert_ptx[];

namespace lacuna::detail {
namespace {

constexpr Routine<Enumerate> enumerate{lacuna_convert_ptx, "enumerate"};
constexpr Routine<MirrorBlocks> mirror_blocks{lacuna_convert_ptx, "mirror_blocks"};
constexpr Routine<SplitBlocks> split_blocks{lacuna_convert_ptx, "split_blocks"};
constexpr Routine<ListBlocks> list_blocks{lacuna_convert_ptx, "list_blocks"};
constexpr Routine<JoinBlocks> join_blocks{lacuna_convert_ptx, "join_blocks"};

/// cuSPARSE moves the numbers of the slots, so that any values on this pattern can follow them later.
GpuPattern::Transposed transpose_pattern(ContextState& context, const GpuPattern& pattern) {
  if (pattern.size() == 0) return {GpuPattern::empty(context, pattern.columns, pattern.rows())};
  const GpuBuffer<int> slots(context, pattern.size(), "a transpose");
  GpuBuffer<int> sources(context, pattern.size(), "a transpose");
  context.gpu()->run(enumerate, grid_for(pattern.size()), {slots.data(), pattern.size()});
  Compressed result = cusparse_of(context).transpose(pattern.view(), slots.data(), sources.data());
  return {GpuPattern::make(pattern.rows(), std::move(result.offsets), std::move(result.indices)), std::move(sources)};
}

GpuCsr split(const GpuCsr& a) {
  GpuBuffer<int> offsets(*a.context, std::int64_t{a.rows()} + 1, "a matrix");
  GpuBuffer<int> indices(*a.context, a.size(), "a matrix");
  GpuBuffer<std::byte> values(*a.context, a.size() * size_of(a.type), "a matrix");
  a.gpu().run(split_blocks, grid_for(std::max(a.size(), offsets.size())),
              {a.view(), offsets.data(), indices.data(), values.data()});
  return GpuCsr{a.context, GpuPattern::make(a.columns(), std::move(offsets), std::move(indices)), 1, a.type}
      .with_values(std::move(values));
}

GpuCsr join(const GpuCsr& a, int block) {
  const GpuBuffer<int> rows(*a.context, a.size(), "making blocks");
  const GpuBuffer<int> columns(*a.context, a.size(), "making blocks");
  a.gpu().run(list_blocks, grid_for(a.size()), {a.pattern->view(), block, rows.data(), columns.data()});
  auto pattern = pattern_of(*a.context, a.rows() / block, a.columns() / block, rows.data(), columns.data(), a.size());
  GpuCsr result = GpuCsr{a.context, std::move(pattern), block, a.type}.with_new_values(Contents::zeros);
  a.gpu().run(join_blocks, grid_for(a.size()), {a.view(), result.view()});
  return result;
}

}  // namespace

GpuCsr transpose(const GpuCsr& a) {
  const auto& mirror = a.pattern->transposed.get([&] { return transpose_pattern(*a.context, *a.pattern); });
  GpuCsr result = a.with_new_values(mirror.pattern);
  a.gpu().run(mirror_blocks, grid_for(a.size()), {a.view(), mirror.sources.data(), result.view()});
  return result;
}

GpuCsr with_block(const GpuCsr& a, int block) {
  if (block == a.block) return a.is_borrowed() ? a.copy() : a;
  if (block == 1) return split(a);
  return join(a.block == 1 ? a : split(a), block);
}

}  // namespace lacuna::detail
