#include "distributed/launch/distributed_tree.hpp"

#include <numeric>

#include "core/fail.hpp"
#include "distributed/blocks/write_back.hpp"
#include "distributed/launch/common_values.hpp"
#include "distributed/launch/launch.hpp"

namespace lacuna::detail::distributed {
namespace {

using Kind = TreeCall::Kind;

class RaisedFlag {
 public:
  explicit RaisedFlag(bool& flag) : flag_(flag), was_raised_(std::exchange(flag, true)) {}
  RaisedFlag(const RaisedFlag&) = delete;
  RaisedFlag& operator=(const RaisedFlag&) = delete;
  ~RaisedFlag() { flag_ = was_raised_; }

 private:
  bool& flag_;
  bool was_raised_;
};

std::vector<int> members_of(const Structure& structure, int field) {
  std::vector<int> members(field < 0 ? 0 : structure.fields[field].members);
  std::iota(members.begin(), members.end(), field);
  return members;
}

/// The padding of a struct may differ between ranks.
void add_values(Fingerprint& fingerprint, const Structure& structure, const TreeCall& call) {
  auto* const first = static_cast<std::byte*>(const_cast<void*>(call.values.data));
  for (const int member : members_of(structure, call.field)) {
    const FieldInfo& info = structure.fields[member];
    Packet numbers;
    for (int offset = 0; offset < info.element.bytes() && call.values.count > 0;
         offset += size_of(info.element.scalar)) {
      const auto count = static_cast<std::int64_t>(call.values.count);
      pack_run({first + info.member_offset + offset, call.values.bytes, count, info.element.scalar}, numbers);
    }
    fingerprint.add(member).add_bytes(numbers);
  }
}

/// The node's active cells, and the values of its fields.
void add_contents(Fingerprint& fingerprint, const NodeHandle& handle) {
  TreeStorage& tree = *handle.tree();
  const int node = resource_node_of(handle);
  std::vector<int> fields = tree.node(node).fields;
  std::erase_if(fields, [&](int field) { return tree.structure().fields[field].role != Role::value; });
  add_cells(fingerprint, tree, node, fields);
}

std::set<Cell> steps_to_neighbors(int axes) {
  std::set<Cell> steps;
  const auto reach = [&](int axis) { return axis < axes ? 1 : 0; };
  const Region around{for_axes<std::int64_t>([&](int axis) { return -reach(axis); }),
                      for_axes<std::int64_t>([&](int axis) { return reach(axis) + 1; })};
  around.for_each([&](const Point& step) { steps.insert(narrow(step)); });
  return steps;
}

}  // namespace

Part* part_of(const TreeStorage& tree) {
  return tree.distribution() != nullptr ? &static_cast<DistributedTree*>(tree.distribution())->part() : nullptr;
}

void DistributedTree::extend_to(TreeStorage& other) const {
  part_.ranks().require_own_thread("copying a distributed tree");
  other.set_distribution(std::make_unique<DistributedTree>(other, part_.cluster(), part_.division()));
}

void DistributedTree::launch(const CompiledKernel& kernel, const Arguments& arguments, CpuExecutor& executor) {
  launch_together(*part_.cluster(), kernel, arguments, executor);
}

void DistributedTree::study(const CompiledKernel& kernel, const Trace& trace) { study_trace(kernel, trace); }

void DistributedTree::lead_up(std::string_view kernel, const std::function<void()>& work) {
  Communicator& ranks = part_.ranks();
  ranks.require_own_thread(kernel);
  ranks.attempt(work);
  if (ranks.has_failed()) ranks.begin(kernel);
}

void DistributedTree::run(const TreeCall& call, const std::function<void()>& work) {
  Communicator& ranks = part_.ranks();
  ranks.require_own_thread(call.name);
  Fingerprint fingerprint;
  ranks.attempt([&] { fingerprint = check_call(call); });
  ranks.begin(call.name, fingerprint);
  if (call.kind == Kind::erodes) fetch_surroundings(call);
  ranks.attempt([&] { run_own_share(call, work); });
  ranks.check();
  if (call.kind < Kind::changes_own_cells) return;
  if (call.kind == Kind::activates) WriteBack(part_, {}, /*activates=*/true).deliver(call.name);
  ranks.attempt([&] { part_.drop_ghosts(); });
  ranks.check();
}

Fingerprint DistributedTree::check_call(const TreeCall& call) const {
  Fingerprint fingerprint;
  fingerprint.add(std::array{part_.number(), call.node, call.steps})
      .add(call.cell)
      .add(call.numbers)
      .add(call.coordinates);
  add_values(fingerprint, part_.level().tree().structure(), call);
  if (call.node >= 0) (void)part_.level().cells_in_block(call.node, call.name);

  const Part* const source = call.source != nullptr ? part_of(*call.source->tree()) : nullptr;
  // Each rank takes only its own cells from an ordinary tree.
  if (source == nullptr && call.source != nullptr && call.kind != Kind::activates)
    add_contents(fingerprint, *call.source);
  if (source == nullptr) return fingerprint;
  (void)source->level().cells_in_block(call.source->index, call.name);
  if (source->cluster() != part_.cluster()) fail("{} was given the trees of two clusters", call.name);
  if (call.kind != Kind::activates && !part_.is_aligned(call.node, *source, call.source->index)) {
    fail("{} needs two distributed trees to have blocks of the same size and origin; for others, use a kernel",
         call.name);
  }
  return fingerprint.add(std::array{source->number(), call.source->index});
}

/// An erosion reaches a cell only through active ones, so the rings of ghosts grow only from blocks that exist.
void DistributedTree::fetch_surroundings(const TreeCall& call) {
  Communicator& ranks = part_.ranks();
  const BlockLevel& level = part_.level();
  const int axes = level.tree().structure().axes;
  const Cell cells = level.cells_in_block(call.node, call.name);
  const int thinnest = *std::min_element(cells.begin(), cells.begin() + axes);
  Blocks fetched;
  ranks.attempt([&] { part_.drop_ghosts(); });
  for (std::int64_t depth = 0; depth < call.steps; depth += thinnest) {
    Blocks ring;
    ranks.attempt([&] {
      const Blocks near =
          part_.foreign_neighbors(depth == 0 ? part_.own_blocks() : part_.ghosts(), steps_to_neighbors(axes)).blocks;
      std::ranges::set_difference(near, fetched, std::back_inserter(ring));
      fetched.insert(fetched.end(), ring.begin(), ring.end());
      sort_blocks(fetched);
    });
    part_.fetch(ring, level.all_fields());
    if (!ranks.any(!ring.empty())) return;
  }
}

void DistributedTree::run_own_share(const TreeCall& call, const std::function<void()>& work) {
  const RaisedFlag running(is_running_);
  const BlockLevel& level = part_.level();
  switch (call.kind) {
    case Kind::keeps_ghosts: return work();
    case Kind::reads_own_cells:
      // The lists of finer nodes leave the ghosts out.
      if (call.node == level.node()) part_.drop_ghosts();
      return work();
    case Kind::changes_one_cell: {
      const Cell block = block_of(call.cell, level.cells_in_block(call.node, call.name));
      const bool stays = part_.owns(block) || level.exists(level.find(block));
      work();
      return stays ? void() : level.remove(block);
    }
    case Kind::erodes: {
      const RaisedFlag listing(lists_ghosts_);
      level.tree().lists().clear();
      part_.ranks().attempt(work);
      return level.tree().lists().clear();
    }
    default:
      part_.drop_ghosts();
      if (Part* const source = call.source != nullptr ? part_of(*call.source->tree()) : nullptr) source->drop_ghosts();
      return work();
  }
}

void DistributedTree::fetch_blocks(std::string_view name, int field, const std::function<Blocks()>& find_wanted) {
  Communicator& ranks = part_.ranks();
  Blocks blocks;
  ranks.attempt([&] {
    blocks = find_wanted();
    sort_blocks(blocks);
    std::erase_if(blocks, [&](const Cell& block) { return part_.owns(block); });
  });
  ranks.begin(name, Fingerprint().add(std::array{part_.number(), field}));
  part_.fetch(blocks, members_of(part_.level().tree().structure(), field));
  ranks.check();
}

void DistributedTree::fetch_cells(std::string_view name, int node, int field, CellList cells) {
  fetch_blocks(name, field, [&] {
    const TreeStorage& tree = part_.level().tree();
    const Cell cells_in_block = part_.level().cells_in_block(node, name);
    const std::size_t axes = tree.structure().axes;
    Blocks blocks;
    for (std::size_t n = 0; n < cells.count; ++n) {
      const std::optional<Cell> cell = tree.node(node).from_origin({cells.coordinates + n * axes, axes});
      if (!cell) continue;
      const Cell block = block_of(*cell, cells_in_block);
      if (blocks.empty() || blocks.back() != block) blocks.push_back(block);
    }
    return blocks;
  });
}

void DistributedTree::fetch_box(std::string_view name, int field, std::span<const int> begin,
                                std::span<const int> end) {
  fetch_blocks(name, field, [&] {
    const BlockLevel& level = part_.level();
    const int node = level.tree().structure().fields[field].node;
    Region box;
    std::ranges::copy(begin, box.begin.begin());
    std::ranges::copy(end, box.end.begin());
    const Region wanted =
        level.blocks_of(box + offset_between({}, level.tree().node(node)), level.cells_in_block(node, name));
    Blocks blocks;
    if (!wanted.empty()) wanted.for_each([&](const Point& block) { blocks.push_back(narrow(block)); });
    return blocks;
  });
}

std::vector<int> DistributedTree::gather(std::string_view name, std::span<const int> numbers) {
  part_.ranks().begin(name);
  Packet all;
  for (const Packet& packet : part_.ranks().gather(std::as_bytes(numbers))) append_all<std::byte>(all, packet);
  return values_of<int>(all);
}

Distribution::Tally DistributedTree::tally(std::string_view name, std::int64_t count) {
  Communicator& ranks = part_.ranks();
  ranks.begin(name);
  Tally tally{};
  for (int rank = 0; const Packet& packet : ranks.gather(std::as_bytes(std::span(&count, 1)))) {
    if (rank++ == ranks.rank()) tally.before = tally.total;
    tally.total += PacketReader(packet).read<std::int64_t>();
  }
  return tally;
}

}  // namespace lacuna::detail::distributed
