#include "tape/data/patch.hpp"

#include <climits>

#include "core/bytes.hpp"
#include "core/gpu/copy.hpp"

namespace lacuna::detail {
namespace {

/// `count` runs of `bytes` each, which a patch stores contiguously.
struct PatchPiece {
  std::int64_t place;  ///< in the array
  std::int64_t period;
  std::int64_t count;
  std::int64_t bytes;
};

void copy_runs(ContextState& context, const PatchPiece& piece, const std::byte* source, std::int64_t source_stride,
               std::byte* target, std::int64_t target_stride) {
  if (context.gpu() && piece.bytes <= INT_MAX) {
    return copy_on_gpu(*context.gpu(),
                       {source, source_stride, target, target_stride, piece.count, static_cast<int>(piece.bytes)});
  }
  for (std::int64_t run = 0; run < piece.count; ++run) {
    std::byte* const to = target + run * target_stride;
    const std::byte* const from = source + run * source_stride;
    const bool is_short = !context.gpu() && piece.bytes < bytes_a_thread;
    is_short ? (void)std::memcpy(to, from, piece.bytes) : copy_bytes(context, to, from, piece.bytes);
  }
}

}  // namespace

/// Calls `copy` with each piece and its address in the patch.
template <class Copy>
void Patch::for_each_piece(const ArrayState& array, Copy copy) const {
  std::byte* next = elements_.data();
  const auto add_plane = [&](std::int64_t start, std::int64_t bytes) {
    for (const Slab& slab : slabs_.list()) {
      copy(PatchPiece{start + slab.first * bytes, slab.period * bytes, slab.count, slab.length * bytes}, next);
      next += slab.size() * bytes;
    }
  };
  if (!is_separate_) return add_plane(0, array.layout().bytes);
  for (const Member& member : array.layout().members) {
    const int bytes = size_of(member.type.scalar);
    for (int offset = member.offset; offset < member.offset + member.type.bytes(); offset += bytes)
      add_plane(offset * array.capacity(), bytes);
  }
}

Patch::Patch(const ArrayState& array, Slabs slabs) : slabs_(std::move(slabs)), is_separate_(array.stride() == 0) {
  ContextState& context = *array.context();
  std::int64_t count = 0;
  for (const Slab& slab : slabs_.list()) count += slab.size();
  elements_ = Allocation(context.memory(), count * array.layout().bytes, "a copy of part of " + array.describe(),
                         Contents::undefined, context.gpu());
  for_each_piece(array, [&](const PatchPiece& piece, std::byte* own) {
    copy_runs(context, piece, array.data() + piece.place, piece.period, own, piece.bytes);
  });
}

void Patch::apply(const ArrayState& array, std::byte* data) const {
  for_each_piece(array, [&](const PatchPiece& piece, const std::byte* own) {
    copy_runs(*array.context(), piece, own, piece.bytes, data + piece.place, piece.period);
  });
}

}  // namespace lacuna::detail
