#include "snode/gpu/gpu_cell_set.hpp"

#include "snode/bulk/morphology.hpp"
#include "snode/bulk/node_cells.hpp"

extern "C" const char lacuna_set_routines_ptx[];

namespace lacuna::detail {
namespace {

constexpr std::string_view for_a_set = "a set of cells";

template <class Job>
void run(const ContextState& context, const char* name, std::int64_t threads, const Job& job) {
  context.gpu()->run(Routine<Job>{lacuna_set_routines_ptx, name}, grid_for(threads), job);
}

int directions_on(int axes) { return axes == 0 ? 1 : 3 * directions_on(axes - 1); }

std::int64_t words_of(const GpuCellSet& cells) { return cells.bricks() * BrickMask::word_count; }

GpuCellSet gather_cells(GpuTree& tree, int node, const Point& offset, std::span<const PlaneView> planes,
                        ValueTest test) {
  const BrickShape shape(tree.structure().axes);
  const Pieces pieces = tree.lists().pieces(node, Bits::word_bits);
  const std::int64_t containers = pieces.count / pieces.in_container;
  const std::int64_t bricks_in_each = Region::at({}, tree.node(node).extents).tiles(shape.extents()).volume();
  // Large containers may be all but empty.
  const std::int64_t guess = std::min(containers * bricks_in_each, std::max<std::int64_t>(containers, 1 << 18));
  return {tree.context(), shape, guess, [&](const SetView& result) {
            run(tree.context(), "gather_active", pieces.count,
                GatherActive{shape, pieces, offset, result, planes, test});
          }};
}

}  // namespace

GpuCellSet::GpuCellSet(const ContextState& context, const BrickShape& shape, std::int64_t guess,
                       const std::function<void(const SetView&)>& launch)
    : context_(&context), shape_(shape) {
  constexpr std::int64_t least_room = 64;
  constexpr int growth = 4;
  for (std::int64_t room = std::max(guess, least_room);; room *= growth) {
    bricks_ = {};
    bricks_ = {context, room, for_a_set};
    table_ = {context, static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(2 * room)), for_a_set, Contents::zeros};
    const GpuBuffer<std::uint64_t> count(context, 1, for_a_set, Contents::zeros);
    view_ = {bricks_.data(), room, table_.data(), static_cast<std::uint64_t>(table_.size() - 1), count.data()};
    launch(view_);
    view_.size = static_cast<std::int64_t>(count.inspect(0));
    if (view_.size <= room) break;
  }
  view_.count = nullptr;
}

GpuCellSet GpuCellSet::operator-(const GpuCellSet& other) const {
  return {*context_, shape_, bricks(), [&](const SetView& result) {
            run(*context_, "subtract_sets", bricks(), SubtractSets{view_, other.view_, result});
          }};
}

GpuCellSet dilated(const GpuCellSet& cells, Neighbors neighbors, const Region& bounds) {
  const int directions = directions_on(cells.shape().axes());
  return {cells.context(), cells.shape(), 2 * cells.bricks(), [&](const SetView& result) {
            run(cells.context(), "dilate_set", cells.bricks() * directions,
                VisitNeighbors{cells.shape(), cells.view(), reach_of(neighbors), directions, bounds, result});
          }};
}

GpuCellSet rim_of(const GpuCellSet& cells, Neighbors neighbors) {
  const int directions = directions_on(cells.shape().axes());
  return {cells.context(), cells.shape(), cells.bricks(), [&](const SetView& result) {
            run(cells.context(), "find_rim", cells.bricks(),
                VisitNeighbors{cells.shape(), cells.view(), reach_of(neighbors), directions, {}, result});
          }};
}

GpuCellSet coarsened(const GpuCellSet& cells, const Coarsening& coarsening) {
  return {cells.context(), cells.shape(), cells.bricks(), [&](const SetView& result) {
            run(cells.context(), "coarsen_set", words_of(cells),
                CoarsenSet{cells.shape(), cells.view(), coarsening, result});
          }};
}

GpuCellSet active_set(GpuTree& tree, int node, const Point& offset) { return gather_cells(tree, node, offset, {}, {}); }

GpuCellSet cells_passing(GpuTree& tree, int field, ValueTest test) {
  return gather_cells(tree, tree.structure().fields[field].node, {}, tree.description().planes_of_field(field).views,
                      test);
}

void require_inside(const GpuTree& tree, int node, const GpuCellSet& cells, std::string_view operation) {
  const GpuBuffer<Witness> found(tree.context(), 1, for_a_set, Contents::zeros);
  run(tree.context(), "find_outside", cells.bricks(),
      FindOutside{cells.shape(), cells.view(), Region::of(tree.node(node)), found.data()});
  const Witness witness = found.inspect(0);
  if (witness.is_found != 0) fail_to_reach(tree.structure(), node, witness.cell, operation);
}

void activate(GpuTree& tree, int node, const GpuCellSet& cells) {
  if (cells.empty() || tree.structure().decider_of(node) == 0) return;
  const ApplySet job{{words_of(cells)}, cells.shape(), cells.view(), tree.view(node), {}};
  tree.activating([&] { run(tree.context(), "activate_set", job.teams.threads(), job); });
}

void deactivate(GpuTree& tree, int node, const GpuCellSet& cells, Inactive fill) {
  if (cells.empty()) return;
  if (node == 0) return tree.clear(fill);
  ApplySet job{{words_of(cells)}, cells.shape(), cells.view(), tree.view(node), fill};
  if (tree.structure().shared_blocks > 1) {
    tree.activating([&] { run(tree.context(), "make_way_for_set", job.teams.threads(), job); });
  }
  job.teams = Teams::of(words_of(cells), tree.description().planes_of_node(node).widest, 2);
  tree.removing(node, [&] { run(tree.context(), "deactivate_set", job.teams.threads(), job); });
}

}  // namespace lacuna::detail
