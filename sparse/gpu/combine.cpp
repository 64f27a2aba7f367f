// Sums and products on the GPU. cuSPARSE has neither for two matrices of blocks, so there it gives only the pattern.
#include "sparse/gpu/combine.hpp"

#include "core/gpu/algorithms.hpp"
#include "sparse/gpu/algebra.hpp"

extern "C" const char lacuna_combine_ptx[];

namespace lacuna::detail {
namespace {

constexpr Routine<Scale> scale_numbers{lacuna_combine_ptx, "scale_numbers"};
constexpr Routine<Combine> combine_numbers{lacuna_combine_ptx, "combine_numbers"};
constexpr Routine<MarkShared> mark_shared{lacuna_combine_ptx, "mark_shared"};
constexpr Routine<KeepMarked> keep_marked{lacuna_combine_ptx, "keep_marked"};
constexpr Routine<MultiplyBlocks> multiply_blocks{lacuna_combine_ptx, "multiply_blocks"};

GpuCsr combine(const GpuCsr& a, const GpuCsr& b, Operation operation, std::shared_ptr<const GpuPattern> pattern) {
  GpuCsr result = a.with_new_values(std::move(pattern));
  a.gpu().run(combine_numbers, grid_for(result.size()), {a.view(), b.view(), operation, result.view()});
  return result;
}

std::shared_ptr<const GpuPattern> intersect(const ContextState& context, const std::shared_ptr<const GpuPattern>& a,
                                            const std::shared_ptr<const GpuPattern>& b) {
  if (a == b) return a;
  Gpu& gpu = *context.gpu();
  const GpuBuffer<std::int64_t> slots(context, std::int64_t{a->size()} + 1, "a product");
  gpu.run(mark_shared, grid_for(a->size()), {a->view(), b->view(), slots.data()});
  scan_on_gpu(context, slots.data(), a->size());
  const std::int64_t size = slots.inspect(a->size());
  if (size == a->size()) return a;
  GpuBuffer<int> offsets(context, a->offsets.size(), "a matrix");
  GpuBuffer<int> indices(context, size, "a matrix");
  gpu.run(keep_marked, grid_for(std::max(slots.size(), offsets.size())),
          {a->view(), slots.data(), offsets.data(), indices.data()});
  return GpuPattern::make(a->columns, std::move(offsets), std::move(indices));
}

/// The pattern of `a` with one number a slot, which means nothing unless the blocks are single numbers.
MatrixView one_number_a_slot(const GpuCsr& a) { return {a.pattern->view(), 1, a.type, a.values.get()}; }

}  // namespace

GpuCsr scale(const GpuCsr& a, double factor) {
  GpuCsr result = a.with_new_values(a.pattern);
  a.gpu().run(scale_numbers, grid_for(a.size()), {a.view(), factor, result.view()});
  return result;
}

GpuCsr add(const GpuCsr& a, const GpuCsr& b, double sign) {
  const Operation operation = sign > 0 ? Operation::sum : Operation::difference;
  if (a.pattern == b.pattern || b.size() == 0) return combine(a, b, operation, a.pattern);
  if (a.size() == 0) return combine(a, b, operation, b.pattern);
  Compressed sum = cusparse_of(*a.context).add(one_number_a_slot(a), one_number_a_slot(b), sign);
  auto pattern = sum.indices.size() == a.pattern->size()
                     ? a.pattern
                     : GpuPattern::make(a.pattern->columns, std::move(sum.offsets), std::move(sum.indices));
  if (a.block > 1) return combine(a, b, operation, std::move(pattern));
  return GpuCsr{a.context, std::move(pattern), 1, a.type}.with_values(std::move(sum.values));
}

GpuCsr elementwise_product(const GpuCsr& a, const GpuCsr& b) {
  return combine(a, b, Operation::product, intersect(*a.context, a.pattern, b.pattern));
}

GpuCsr product(const GpuCsr& a, const GpuCsr& b) {
  if (a.size() == 0 || b.size() == 0) {
    return a.with_new_values(GpuPattern::empty(*a.context, a.pattern->rows(), b.pattern->columns));
  }
  Compressed numbers = cusparse_of(*a.context).multiply(one_number_a_slot(a), one_number_a_slot(b));
  auto pattern = GpuPattern::make(b.pattern->columns, std::move(numbers.offsets), std::move(numbers.indices));
  if (a.block == 1) return GpuCsr{a.context, std::move(pattern), 1, a.type}.with_values(std::move(numbers.values));
  GpuCsr result = a.with_new_values(std::move(pattern));
  a.gpu().run(multiply_blocks, grid_for(result.size()), {a.view(), b.view(), result.view()});
  return result;
}

void multiply(const GpuCsr& a, const void* x, void* y) {
  if (a.size() == 0) return a.gpu().zero(y, std::int64_t{a.rows()} * size_of(a.type));
  const auto prepare = [&] { return cusparse_of(*a.context).prepare_product(a.view(), x, y); };
  a.pattern->product.get(prepare)->apply(a.values.get(), x, y);
}

}  // namespace lacuna::detail
