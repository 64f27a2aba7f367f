#include "snode/gpu/gpu_cells.hpp"

#include <cstring>
#include <map>

extern "C" const char lacuna_cell_routines_ptx[];

namespace lacuna::detail {
namespace {

constexpr std::string_view for_moving = "moving cells to or from the card";

/// Enough for the bookkeeping of a piece to cost little beside its values.
constexpr int piece_cells = 2048;
constexpr int cells_a_thread = 16;

template <class Job>
void run(const GpuTree& tree, const char* name, std::int64_t threads, const Job& job) {
  tree.gpu().run(Routine<Job>{lacuna_cell_routines_ptx, name}, grid_for(threads), job);
}

int node_of(const GpuTree& tree, int field) { return tree.structure().fields[field].node; }

std::span<const PlaneView> planes_of(const GpuTree& tree, int field) {
  return tree.description().planes_of_field(field).views;
}

/// The user's coordinates of some cells, on the GPU.
struct UploadedCells {
  UploadedCells(const GpuTree& tree, CellList list)
      : coordinates(tree.context(), std::span(list.coordinates, list.count * tree.structure().axes), for_moving),
        cells{static_cast<std::int64_t>(list.count), reinterpret_cast<const std::byte*>(coordinates.data()),
              tree.structure().axes * std::int64_t{sizeof(int)}} {}

  GpuBuffer<int> coordinates;
  ChosenCells cells;
};

void read(GpuTree& tree, int field, const ChosenCells& cells, HostElements<void> values) {
  const GpuBuffer<std::byte> elements(tree.context(), cells.count * values.bytes, for_moving, Contents::zeros);
  run(tree, "read_cells", cells.count,
      AccessCells{tree.view(node_of(tree, field)), cells, planes_of(tree, field), elements.data(), values.bytes});
  tree.gpu().download(values.data, elements.data(), elements.bytes());
}

/// No cell is there twice.
void write(GpuTree& tree, int field, const ChosenCells& cells, HostElements<const void> values) {
  const GpuBuffer<std::byte> elements(
      tree.context(), std::span(static_cast<const std::byte*>(values.data), values.count * values.bytes), for_moving);
  const AccessCells job{tree.view(node_of(tree, field)), cells, planes_of(tree, field), elements.data(), values.bytes};
  tree.activating([&] { run(tree, "write_cells", cells.count, job); });
}

}  // namespace

int element_bytes(const Structure& structure, int field) {
  int bytes = 0;
  for (const FieldInfo& member : std::span(structure.fields).subspan(field, structure.fields[field].members)) {
    bytes = std::max(bytes, member.member_offset + member.element.bytes());
  }
  return bytes;
}

void read_on_gpu(GpuTree& tree, int field, const Region& box, HostElements<void> values) {
  read(tree, field, ChosenCells::of(box), values);
}

void read_on_gpu(GpuTree& tree, int field, CellList cells, HostElements<void> values) {
  read(tree, field, UploadedCells(tree, cells).cells, values);
}

void write_on_gpu(GpuTree& tree, int field, const Region& box, HostElements<const void> values) {
  write(tree, field, ChosenCells::of(box), values);
}

void write_on_gpu(GpuTree& tree, int field, CellList cells, HostElements<const void> values) {
  const int axes = tree.structure().axes;
  std::map<Cell, std::size_t> last_entries;
  for (std::size_t entry = 0; entry < cells.count; ++entry) {
    last_entries[for_axes<int>([&](int axis) { return axis < axes ? cells.coordinates[entry * axes + axis] : 0; })] =
        entry;
  }
  std::vector<int> coordinates;
  std::vector<std::byte> elements;
  for (const auto& [cell, entry] : last_entries) {
    const std::byte* element = static_cast<const std::byte*>(values.data) + entry * values.bytes;
    coordinates.insert(coordinates.end(), cell.begin(), cell.begin() + axes);
    elements.insert(elements.end(), element, element + values.bytes);
  }
  write(tree, field, UploadedCells(tree, {coordinates.data(), last_entries.size()}).cells,
        {elements.data(), last_entries.size(), values.bytes});
}

void activate_on_gpu(GpuTree& tree, int node, const Cell& cell) {
  tree.activating(
      [&] { run(tree, "write_cells", 1, AccessCells{tree.view(node), ChosenCells::of(cell), {}, nullptr, 0}); });
}

bool is_active_on_gpu(GpuTree& tree, int node, const Cell& cell) {
  const int decider = tree.structure().decider_of(node);
  if (decider == 0) return true;
  const Cell span = span_of(tree.node(decider), tree.node(node));
  const Cell above = for_axes<int>([&](int axis) { return floor_divide(cell[axis], span[axis]); });
  const GpuBuffer<bool> result(tree.context(), 1, for_moving);
  tree.gpu().run(Routine<TestCell>{lacuna_cell_routines_ptx, "test_cell"}, {},
                 {tree.view(decider), above, result.data()});
  bool is_active = false;
  result.download({&is_active, 1});
  return is_active;
}

int length_on_gpu(GpuTree& tree, int node, const Cell& cell) {
  int length = 0;
  read(tree, tree.node(node).lengths, ChosenCells::of(tree.structure().list_of(cell)), {&length, 1, sizeof length});
  return std::min(length, tree.node(node).capacity);
}

void deactivate_on_gpu(GpuTree& tree, int node, const ChosenCells& cells, Inactive fill) {
  if (cells.count == 0) return;
  if (node == 0) return tree.clear(fill);
  const Teams teams = Teams::of(cells.count, tree.description().planes_of_node(node).widest);
  const DeactivateCells job{teams, tree.view(node), cells, fill};
  if (tree.structure().shared_blocks > 1) tree.activating([&] { run(tree, "make_way_for_cells", cells.count, job); });
  tree.removing(node, [&] { run(tree, "deactivate_cells", teams.threads(), job); });
}

void clear_lists_on_gpu(GpuTree& tree, int node, const ChosenCells& cells) {
  if (cells.count == 0) return;
  const int top = tree.structure().top_of_list(node);
  const ClearLists job{Teams::of(cells.count, tree.node(top).container_cells), tree.view(node), tree.view(top), cells};
  tree.removing(top, [&] {
    run(tree, "empty_lists", job.teams.threads(), job);
    run(tree, "zero_lengths", cells.count, job);
  });
}

void fill_on_gpu(GpuTree& tree, int field, const void* element) {
  const std::span<const std::byte> bytes(static_cast<const std::byte*>(element),
                                         element_bytes(tree.structure(), field));
  const GpuBuffer<std::byte> value(tree.context(), bytes, for_moving);
  const Pieces pieces = tree.lists().pieces(node_of(tree, field), piece_cells);
  const Teams teams = Teams::of(pieces.count, pieces.cells, cells_a_thread);
  run(tree, "fill_field", teams.threads(), FillField{teams, pieces, planes_of(tree, field), value.data()});
}

void copy_field_on_gpu(GpuTree& tree, int field, const GpuTree& source, int source_field) {
  const NodeInfo& to = tree.node(node_of(tree, field));
  const NodeInfo& from = source.node(node_of(source, source_field));
  const Point offset = offset_between(to, from);
  const bool are_aligned = to.extents == from.extents && Region::at(offset, to.extents).tiles(to.extents).volume() == 1;
  const Pieces pieces = tree.lists().pieces(node_of(tree, field), piece_cells);
  const Teams teams = Teams::of(pieces.count, pieces.cells, cells_a_thread);
  // A list can end within its last container.
  run(tree, "copy_field", teams.threads(),
      CopyField{teams, pieces, planes_of(tree, field), source.view(node_of(source, source_field)),
                planes_of(source, source_field), offset, are_aligned && (!from.is_list() || &from == &to)});
}

/// Children come first, and the lists stay right for the nodes that are still to come, as on the host.
void prune_on_gpu(GpuTree& tree, std::span<const int> nodes) {
  std::vector<std::pair<int, const GpuBuffer<Container>*>> levels;
  levels.reserve(nodes.size());
  for (const int node : nodes) levels.emplace_back(node, &tree.containers(tree.node(node).children.front()));
  for (const auto& [node, containers] : levels) {
    const NodeInfo& info = tree.node(node);
    const std::int64_t own_cells = tree.description().planes_of_node(node).widest;
    const std::int64_t cells =
        info.holds_blocks() ? tree.description().planes_of_pool(info.child_pool).widest : own_cells;
    const GpuBuffer<std::uint32_t> differences(tree.context(), containers->size(), "pruning a tree", Contents::zeros);
    PruneCells job{Teams::of(containers->size(), cells, cells_a_thread), tree.view(info.children.front()),
                   containers->data(), differences.data()};
    run(tree, "find_differences", job.teams.threads(), job);
    job.teams = Teams::of(containers->size(), own_cells);
    tree.removing(node, [&] { run(tree, "prune_cells", job.teams.threads(), job); });
  }
}

}  // namespace lacuna::detail
