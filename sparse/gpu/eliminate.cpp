#include "sparse/gpu/eliminate.hpp"

#include "sparse/gpu/algebra.hpp"
#include "sparse/gpu/maxima.hpp"

extern "C" const char lacuna_eliminate_ptx[];

namespace lacuna::detail {
namespace {

constexpr Routine<MarkFixed> mark_fixed{lacuna_eliminate_ptx, "mark_fixed"};
constexpr Routine<EliminateMarked> eliminate_marked{lacuna_eliminate_ptx, "eliminate_marked"};

constexpr std::string_view for_eliminating = "eliminating unknowns";

GpuCsr with_diagonal_slots(const GpuCsr& a, const GpuBuffer<int>& block_rows) {
  const int size = a.pattern->rows();
  auto diagonal = pattern_of(*a.context, size, size, block_rows.data(), block_rows.data(), block_rows.size());
  return add(a, GpuCsr{a.context, std::move(diagonal), a.block, a.type}.with_new_values(Contents::zeros), 1);
}

}  // namespace

GpuCsr eliminate(const GpuCsr& a, std::span<const int> fixed, std::span<const std::byte> values, void* b) {
  const ContextState& context = *a.context;
  const GpuBuffer<int> unknowns(context, fixed, for_eliminating);
  const GpuBuffer<std::byte> knowns(context, values, for_eliminating);
  const GpuBuffer<unsigned long long> marks(context, a.rows(), for_eliminating, Contents::zeros);
  const GpuBuffer<int> block_rows(context, unknowns.size(), for_eliminating);
  const Maxima missing(context);
  a.gpu().run(mark_fixed, grid_for(unknowns.size()),
              {a.view(), unknowns.data(), unknowns.size(), marks.data(), block_rows.data(), missing.data()});
  GpuCsr result = missing.first_flagged() ? with_diagonal_slots(a, block_rows) : a.copy();
  a.gpu().run(eliminate_marked, grid_for(a.rows()), {result.view(), marks.data(), knowns.data(), b});
  return result;
}

}  // namespace lacuna::detail
