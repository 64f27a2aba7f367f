#include "sparse/gpu/borrow.hpp"

#include "sparse/gpu/algebra.hpp"
#include "sparse/gpu/maxima.hpp"
#include "sparse/storage/borrow.hpp"

extern "C" const char lacuna_borrow_ptx[];

namespace lacuna::detail {
namespace {

constexpr Routine<CopyOffsets> copy_offsets{lacuna_borrow_ptx, "copy_offsets"};
constexpr Routine<CheckIndices> check_indices{lacuna_borrow_ptx, "check_indices"};

template <class T>
void require_on_gpu(Gpu& gpu, std::span<const T> memory, std::string_view name) {
  const std::string objection = gpu.objection_to(memory.data(), memory.size_bytes());
  if (!objection.empty()) fail("cannot borrow the {} of a matrix: {}", name, objection);
  if (reinterpret_cast<std::uintptr_t>(memory.data()) % sizeof(T) == 0) return;
  fail("cannot borrow the {} of a matrix: they need an alignment of {} bytes", name, sizeof(T));
}

template <class Offset>
GpuBuffer<int> checked_offsets(const ContextState& context, std::span<const Offset> given, int size) {
  GpuBuffer<int> offsets(context, std::ssize(given), "a matrix");
  const Maxima faulty(context);
  const auto rows = static_cast<int>(given.size() - 1);
  context.gpu()->run(copy_offsets, grid_for(offsets.size()),
                     {given.data(), sizeof(Offset), rows, size, offsets.data(), faulty.data()});
  if (faulty.first_flagged()) fail_on_offsets(size);
  return offsets;
}

void require_rising_indices(const ContextState& context, const GpuPattern& pattern) {
  const Maxima faulty(context);
  context.gpu()->run(check_indices, grid_for(pattern.size()), {pattern.view(), faulty.data()});
  if (const auto row = faulty.first_flagged()) fail_on_indices(*row, pattern.columns);
}

}  // namespace

/// A pattern of its own lets results share it, with all that cuSPARSE has prepared, after the caller's memory is gone.
template <class T, class Offset>
GpuCsr borrow_on_gpu(const std::shared_ptr<ContextState>& context, int rows, int columns,
                     std::span<const Offset> offsets, std::span<const int> indices, std::span<const T> values,
                     int block) {
  require_host("borrowing a matrix");
  require_matching_sizes(rows, columns, offsets.size(), indices.size(), values.size(), block);
  require_fit_for_gpu(std::ssize(values));
  Gpu& gpu = *context->gpu();
  require_on_gpu(gpu, offsets, "row offsets");
  require_on_gpu(gpu, indices, "column indices");
  require_on_gpu(gpu, values, "values");

  const auto size = static_cast<int>(indices.size());
  const auto pattern =
      GpuPattern::make(columns / block, checked_offsets(*context, offsets, size), {*context, size, "a matrix"});
  gpu.copy(pattern->indices.data(), indices.data(), indices.size_bytes());
  require_rising_indices(*context, *pattern);
  auto* const first = const_cast<std::byte*>(std::as_bytes(values).data());
  return {context, pattern, block, scalar_type_of<T>(), {std::shared_ptr<void>(), first}};
}

template GpuCsr borrow_on_gpu(const std::shared_ptr<ContextState>&, int, int, std::span<const int>,
                              std::span<const int>, std::span<const float>, int);
template GpuCsr borrow_on_gpu(const std::shared_ptr<ContextState>&, int, int, std::span<const int>,
                              std::span<const int>, std::span<const double>, int);
template GpuCsr borrow_on_gpu(const std::shared_ptr<ContextState>&, int, int, std::span<const std::int64_t>,
                              std::span<const int>, std::span<const float>, int);
template GpuCsr borrow_on_gpu(const std::shared_ptr<ContextState>&, int, int, std::span<const std::int64_t>,
                              std::span<const int>, std::span<const double>, int);

}  // namespace lacuna::detail
