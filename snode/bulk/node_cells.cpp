#include "snode/bulk/node_cells.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"
#include "core/platform/processor.hpp"
#include "snode/bulk/brick_accessor.hpp"
#include "snode/bulk/planes.hpp"

namespace lacuna::detail {
namespace {

/// Where a brick and a container overlap.
struct Overlap {
  const BrickMask& mask;
  Region brick;
  Point parent_cell;
  Region container;

  /// Then the two masks match word for word, and no other thread has a share in the container's.
  [[nodiscard]] bool is_whole() const { return brick.begin == container.begin && brick.end == container.end; }
  [[nodiscard]] int whole_words() const { return static_cast<int>(brick.volume() / Bits::word_bits); }

  /// Calls `visit(index, bits)`, where bit k stands for the container's cell `index + k`.
  template <class Visit>
  void for_each_word(Visit visit) const {
    if (is_whole()) {
      for (int word = 0; word < whole_words(); ++word) {
        if (mask.words[word] != 0) visit(word * Bits::word_bits, mask.words[word]);
      }
      return;
    }
    for_each_word_run(brick & container, container, brick, [&](const WordRun& run) {
      if (const std::uint64_t bits = run.bits_of(mask); bits != 0) visit(run.index, bits);
    });
  }
};

/// Visits only the containers in which the brick has a cell.
template <class Visit>
void for_each_overlap(const BrickShape& shape, const Brick& brick, const NodeInfo& node, Visit visit) {
  const Region region = shape.region(brick.key);
  for (BrickMask rest = brick.mask; rest.any();) {
    const Point cell = shape.cell(brick.key, rest.first());
    const Point parent_cell =
        for_axes<std::int64_t>([&](int axis) { return floor_divide(cell[axis], node.extents[axis]); });
    const Overlap overlap{brick.mask, region, parent_cell, Region::tile(parent_cell, node.extents)};
    visit(overlap);
    if (overlap.container.contains(region)) return;
    rest = rest & ~shape.within(brick.key, overlap.container);
  }
}

template <class Visit>
void for_each_cell(const BrickShape& shape, const Brick& brick, Visit visit) {
  for (int word = 0; word < BrickMask::word_count; ++word) {
    for_each_bit(brick.mask.words[word],
                 [&](int bit) { visit(narrow(shape.cell(brick.key, word * Bits::word_bits + bit))); });
  }
}

void activate_overlap(TreeStorage& tree, int node, const Overlap& overlap) {
  const NodeInfo& info = tree.node(node);
  const Place first = activate_container(tree, node, overlap.parent_cell);
  if (info.kind == NodeKind::pointer) {
    BlockNumber* slots = tree.slots(node, first);
    overlap.for_each_word([&](std::int64_t index, std::uint64_t bits) {
      for_each_bit(bits, [&](int bit) { tree.activate_slot(node, slots[index + bit]); });
    });
  } else if (info.kind == NodeKind::bitmasked) {
    const Bits mask = tree.mask(node, first);
    if (overlap.is_whole() && info.children.empty() && !info.is_list()) {
      return overlap.for_each_word(
          [&](std::int64_t index, std::uint64_t bits) { mask.words()[index / Bits::word_bits] |= bits; });
    }
    overlap.for_each_word([&](std::int64_t index, std::uint64_t bits) {
      if (mask.set(index, bits) && !info.children.empty()) tree.topology_changed() = true;
      // The last cell decides a list's length.
      if (info.is_list()) tree.activate(node, narrow(overlap.container.point_at(index + std::bit_width(bits) - 1)));
    });
  }
}

/// For a node with no children, whose cells are only bits and values.
void reset_leaves(TreeStorage& tree, int node, std::span<const Plane> planes, const Overlap& overlap, Place first,
                  Inactive fill) {
  if (tree.node(node).kind == NodeKind::bitmasked) {
    const Bits mask = tree.mask(node, first);
    overlap.for_each_word([&](std::int64_t index, std::uint64_t bits) {
      if (overlap.is_whole()) {
        mask.words()[index / Bits::word_bits] &= ~bits;
      } else {
        mask.reset(index, bits);
      }
    });
  }
  for (const Plane& plane : planes) {
    std::byte* values = plane.at(tree, first);
    overlap.for_each_word([&](std::int64_t index, std::uint64_t bits) {
      plane.store(values + index * plane.stride, bits, plane.constant(fill));
    });
  }
}

void reset_branches(TreeStorage& tree, int node, const Overlap& overlap, Place first, Inactive fill) {
  overlap.for_each_word([&](std::int64_t index, std::uint64_t bits) {
    for_each_bit(bits, [&](int bit) { tree.reset_cells(node, {first.block, first.index + index + bit}, 1, fill); });
  });
}

/// Like `reset_leaves`, for containers that are bricks. The values are scattered over memory, so each brick's are
/// prefetched a few bricks ahead. A brick whose container may need activating goes to `otherwise`.
void reset_bricks(TreeStorage& tree, int node, std::span<const Plane> planes, std::span<const Brick> bricks,
                  Inactive fill, const std::function<void(const Brick&)>& otherwise) {
  constexpr std::size_t ahead = 4;
  const int words = static_cast<int>(tree.node(node).container_cells / Bits::word_bits);
  BrickAccessor accessor(tree, node);
  std::array<Place, ahead> places;
  const auto prepare = [&](const Brick& brick, Place& first) {
    first = accessor.visit(brick.key);
    __builtin_prefetch(accessor.mask_of(first));
    for (const Plane& plane : planes) plane.prefetch(plane.at(tree, first), std::span(brick.mask.words).first(words));
  };
  const auto reset = [&](const Brick& brick, Place first) {
    std::uint64_t* mask = accessor.mask_of(first);
    if (tree.is_shared(node, first) || std::all_of(mask, mask + words, std::logical_not())) return otherwise(brick);
    for (int word = 0; word < words; ++word) mask[word] &= ~brick.mask.words[word];
    for (const Plane& plane : planes) {
      std::byte* values = plane.at(tree, first);
      for (int word = 0; word < words; ++word)
        plane.store(values + word * Bits::word_bits * plane.stride, brick.mask.words[word], plane.constant(fill));
    }
  };
  for (std::size_t n = 0; n < bricks.size() + ahead; ++n) {
    if (n >= ahead && bricks[n - ahead].mask.any()) reset(bricks[n - ahead], places[n % ahead]);
    if (n < bricks.size() && bricks[n].mask.any()) prepare(bricks[n], places[n % ahead]);
  }
}

}  // namespace

CellSet active_set(TreeStorage& tree, int node, const Point& offset) {
  const NodeInfo& info = tree.node(node);
  const BrickShape shape(tree.structure().axes);
  const Parts parts(info, tree.lists().containers(node));
  const bool masks_are_bricks = info.kind == NodeKind::bitmasked && info.extents == shape.extents() &&
                                Region::at(offset, info.extents).tiles(info.extents).volume() == 1;
  const auto add_part = [&](std::int64_t number, CellSet::Builder& result) {
    const Part part = parts[number];
    if (masks_are_bricks) {
      BrickMask mask;
      std::copy_n(tree.mask(node, part.first).words(), info.container_cells / Bits::word_bits, mask.words.begin());
      result.add(narrow((part.container + offset).tiles(shape.extents()).begin), mask);
    } else if (info.kind == NodeKind::bitmasked) {
      const Bits mask = tree.mask(node, part.first);
      add_cells(result, shape, part, offset, [&](std::int64_t index, int count) { return mask.get(index, count); });
    } else if (info.kind == NodeKind::pointer) {
      const BlockNumber* slots = tree.slots(node, part.first);
      add_cells(result, shape, part, offset, [&](std::int64_t index, int count) {
        std::uint64_t bits = 0;
        for (int k = 0; k < count; ++k) bits |= std::uint64_t{slots[index + k] >= tree.structure().shared_blocks} << k;
        return bits;
      });
    } else {
      add_cells(result, shape, part, offset, [](std::int64_t, int count) { return Bits::lowest(count); });
    }
  };
  return {*tree.context(), shape, parts.size(), parts.grain(), add_part};
}

CellSet cells_passing(TreeStorage& tree, int field, ValueTest test) {
  const int node = tree.structure().fields[field].node;
  const NodeInfo& info = tree.node(node);
  const BrickShape shape(tree.structure().axes);
  const std::vector<Plane> planes = planes_of_field(tree.structure(), field);
  const Parts parts(info, tree.lists().containers(node));
  const auto add_part = [&](std::int64_t number, CellSet::Builder& result) {
    const Part part = parts[number];
    add_cells(result, shape, part, {}, [&](std::int64_t index, int count) {
      const std::uint64_t active =
          info.kind == NodeKind::bitmasked ? tree.mask(node, part.first).get(index, count) : Bits::lowest(count);
      std::uint64_t bits = 0;
      for (const Plane& plane : planes)
        bits |= plane.test(plane.at(tree, part.first) + index * plane.stride, active, test);
      return bits;
    });
  };
  return {*tree.context(), shape, parts.size(), parts.grain(), add_part};
}

void fail_to_reach(const Structure& structure, int node, Point cell, std::string_view operation) {
  for (int axis = 0; axis < max_axes; ++axis) cell[axis] += structure.nodes[node].origin[axis];
  fail("{} cannot reach cell ({}): {} covers {}", operation, fmt::join(std::span(cell).first(structure.axes), ", "),
       structure.describe_node(node), structure.describe_bounds(node));
}

void require_inside(const TreeStorage& tree, int node, const CellSet& cells, std::string_view operation) {
  const BrickShape& shape = cells.shape();
  const Region bounds = Region::of(tree.node(node));
  cells.for_each([&](const Brick& brick) {
    if (bounds.contains(shape.region(brick.key))) return;
    const BrickMask outside = brick.mask & ~shape.within(brick.key, bounds);
    if (outside.any()) fail_to_reach(tree.structure(), node, shape.cell(brick.key, outside.first()), operation);
  });
}

void activate(TreeStorage& tree, int node, const CellSet& cells) {
  if (tree.structure().decider_of(node) == 0) return;
  const NodeInfo& info = tree.node(node);
  cells.for_each([&](const Brick& brick) {
    if (info.kind == NodeKind::hash) {
      for_each_cell(cells.shape(), brick, [&](const Cell& cell) { tree.activate(node, cell); });
    } else {
      for_each_overlap(cells.shape(), brick, info,
                       [&](const Overlap& overlap) { activate_overlap(tree, node, overlap); });
    }
  });
}

void deactivate(TreeStorage& tree, int node, const CellSet& cells, Inactive fill) {
  const NodeInfo& info = tree.node(node);
  if (node == 0 || info.kind == NodeKind::hash) {
    return cells.for_each_in_turn([&](const Brick& brick) {
      for_each_cell(cells.shape(), brick, [&](const Cell& cell) { tree.deactivate(node, cell, fill); });
    });
  }
  const std::vector<Plane> planes = planes_of_node(tree.structure(), node);
  const auto reset = [&](const Overlap& overlap) {
    Place first = find_container(tree, node, overlap.parent_cell);
    const bool shared = tree.is_shared(node, first);
    if (shared && first.block == static_cast<BlockNumber>(fill)) return;
    if (shared || fill == Inactive::interior) first = activate_container(tree, node, overlap.parent_cell);
    if (info.children.empty()) {
      reset_leaves(tree, node, planes, overlap, first, fill);
    } else {
      reset_branches(tree, node, overlap, first, fill);
    }
  };
  const auto reset_brick = [&](const Brick& brick) { for_each_overlap(cells.shape(), brick, info, reset); };
  if (!info.children.empty() || !BrickAccessor::serves(tree, node)) return cells.for_each(reset_brick);
  cells.for_each_batch([&](std::span<const Brick> bricks) {
    run_widely([&] { reset_bricks(tree, node, planes, bricks, fill, reset_brick); });
  });
}

}  // namespace lacuna::detail
