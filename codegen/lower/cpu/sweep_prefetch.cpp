#include "codegen/lower/cpu/sweep_prefetch.hpp"

#include "codegen/lower/sweep_container.hpp"

namespace lacuna::detail::passes {
namespace {

/// Enough to cover the latency of memory even for the cheapest kernel.
constexpr std::int64_t cells_ahead = 4096;

/// More than this at once would stall the processor for longer than it saves.
constexpr std::int64_t most_border_lines = 128;

}  // namespace

void SweepPrefetcher::note(int field, const Cell& offset) {
  fields_.insert(field);
  const std::int64_t cells_a_line = divide_up(cache_line_bytes, code_.signature.field(field).stride);
  const int last = code_.signature[field].axes - 1;
  for (std::int64_t index = 0; offset != Cell{} && index < node_.container_cells; ++index) {
    Line line{.field = field, .first_cell = 0};
    for (int axis = 0; axis < max_axes; ++axis) {
      const int coordinate = static_cast<int>(index / tiling_.strides[axis] % node_.extents[axis]) + offset[axis];
      line.step[axis] = floor_divide(coordinate, node_.extents[axis]);
      line.first_cell += (coordinate - line.step[axis] * node_.extents[axis]) * tiling_.strides[axis];
    }
    line.first_cell -= line.first_cell % cells_a_line;
    // The neighbours along the last axis come next in the list, so they are fetched whole.
    if (std::any_of(line.step.begin(), line.step.begin() + last, std::identity())) borders_.insert(line);
  }
}

void SweepPrefetcher::prefetch_borders(Expression entry) {
  std::int64_t lines = 0;
  for (const Line& line : borders_) lines += code_.signature[line.field].element.components;
  if (lines > most_border_lines) return;
  for (const Line& line : borders_) {
    prefetch(later(entry, divide_up(cells_ahead / 4, node_.container_cells)), line.step, line.field,
             code_.constant(Type::i64, line.first_cell));
  }
}

void SweepPrefetcher::prefetch_tile(Expression entry, Expression index) {
  for (const int field : fields_)
    prefetch(later(entry, divide_up(cells_ahead, node_.container_cells)), {}, field, index);
}

void SweepPrefetcher::prefetch(Expression entry, const Cell& step, int field, Expression index) {
  const FieldInfo& info = code_.signature.field(field);
  const ContainerPlace place = find_container(code_, entry, step);
  const Expression address =
      code_.in_first_plane(place.chunk.element(place.first_cell, info.stride).element(index, info.stride), field);
  for (int component = 0; component < info.element.components; ++component) {
    // Interleaved components share their lines, so each takes its own part of the tile.
    const int offset = info.interleaved ? info.member_offset + component * size_of(info.element.scalar) : 0;
    code_.builder.add(
        {Op::prefetch, {address.plus_bytes(code_.step_to_plane(field, component) + offset * (tiling_.lanes - 1))}});
  }
}

Expression SweepPrefetcher::later(Expression entry, std::int64_t distance) const {
  return (entry + distance).apply(Op::min, code_.input({Input::Kind::container_count}, Type::i64) - 1);
}

}  // namespace lacuna::detail::passes
