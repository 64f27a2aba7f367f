// Dividing trees among the ranks, at first and again.
#include "distributed/rebalance.hpp"

#include <cmath>

#include <lacuna/distributed/cluster.hpp>

#include "distributed/blocks/memory_order.hpp"
#include "distributed/operation.hpp"
#include "runtime/values/evaluate.hpp"

namespace lacuna::detail {

using namespace distributed;

namespace {

Division::Shape shape_of(const BlockLevel& level) {
  const Structure& structure = level.tree().structure();
  Division::Shape shape{structure.axes, {1, 1, 1, 1}, {}};
  for (int node = level.node(); node < std::ssize(structure.nodes); ++node) {
    if (!structure.contains(level.node(), node)) continue;
    const Cell cells = span_of(structure.nodes[level.node()], structure.nodes[node]);
    for (int axis = 0; axis < structure.axes; ++axis) {
      if (cells[axis] < shape.cells_in_block[axis]) continue;
      shape.cells_in_block[axis] = cells[axis];
      shape.origin[axis] = structure.nodes[node].origin[axis];
    }
  }
  return shape;
}

std::shared_ptr<Division> division_for(ClusterState& cluster, const Division::Shape& shape) {
  for (const std::shared_ptr<Division>& known : cluster.divisions) {
    if (known->shape == shape) return known;
  }
  return cluster.divisions.emplace_back(std::make_shared<Division>(shape, cluster.ranks.size()));
}

void require_unwatched(TreeStorage& tree, std::string_view name) {
  if (active_differentiation() == nullptr && tree.watchers().empty()) return;
  fail("{} would move cells that a tape or an expression still holds; clear the tape first", name);
}

void remove_foreign_blocks(const BlockLevel& level, const Partition& partition, int rank) {
  for (const Cell& block : occupied_blocks(level)) {
    if (partition.owner_of(block) != rank) level.remove(block);
  }
}

void receive_block(const BlockLevel& level, PacketReader& reader) {
  const auto block = reader.read<Cell>();
  const std::vector<int> fields = level.all_fields();
  if (level.find(block) == static_cast<BlockNumber>(Inactive::background)) return level.unpack(block, fields, reader);
  Packet own;
  level.pack(block, fields, own);
  if (own.size() > reader.rest().size() || !std::ranges::equal(own, reader.take(own.size())))
    fail("Cluster::distribute found a block that two ranks have filled differently; distribute the tree first");
}

/// Collective. Sends each block to the rank that is to own it, and keeps it here too, in case any rank fails.
void copy_to_owners(Communicator& ranks, const BlockLevel& level, const Partition& partition) {
  Packets outgoing;
  ranks.attempt([&] {
    Packets complete;
    const std::vector<int> fields = level.all_fields();
    for (const Cell& block : occupied_blocks(level)) {
      const int owner = partition.owner_of(block);
      if (owner == ranks.rank()) continue;
      append(complete[owner], block);
      level.pack(block, fields, complete[owner]);
    }
    outgoing = std::move(complete);
  });
  const Packets incoming = ranks.exchange(std::move(outgoing));
  ranks.attempt([&] {
    for (const auto& [rank, packet] : incoming) {
      for (PacketReader reader(packet); !reader.is_done();) receive_block(level, reader);
    }
  });
  ranks.check();
}

/// A derivative that one rank has written is live on all.
void agree_on_derivatives(Communicator& ranks, TreeStorage& tree) {
  for (int field = 0; field < std::ssize(tree.structure().fields); ++field) {
    Derivative* const derivative = tree.derivative(field);
    if (derivative == nullptr) continue;
    const bool is_zero = derivative->state() == Derivative::State::zero;
    if (ranks.any(!is_zero) && is_zero) derivative->set_state(Derivative::State::live);
  }
}

/// A level set's cell size, from whichever ranks have one. NaN stands for cells that are not cubes.
std::vector<double> agree_on_cell_sizes(Communicator& ranks, const TreeStorage& tree) {
  const std::vector<FieldInfo>& fields = tree.structure().fields;
  std::vector<double> sizes(fields.size());
  for (int field = 0; field < std::ssize(fields); ++field) sizes[field] = tree.cell_size(field);
  const std::vector<Packet> all = ranks.gather(packet_of<double>(sizes));
  std::ranges::fill(sizes, 0);
  for (const Packet& packet : all) {
    for (int field = 0; const double size : values_of<double>(packet)) {
      double& known = sizes[field];
      if (known == 0) known = size;
      if (size != 0 && size != known && !(std::isnan(size) && std::isnan(known))) {
        fail("Cluster::distribute found that field '{}' has the cell size {} on one rank and {} on another",
             fields[field].name, known, size);
      }
      ++field;
    }
  }
  return sizes;
}

/// `weigh` takes the number of a block.
void rebalance_by(ClusterState& cluster, const std::function<TreeStorage&()>& find_tree,
                  const std::function<double(const BlockLevel&, BlockNumber)>& weigh) {
  constexpr std::string_view name = "Cluster::rebalance";
  std::shared_ptr<Division> division;
  Parts trees;
  std::vector<WeightedBlock> weights;
  begin_operation(cluster, name, [&](Fingerprint& fingerprint) {
    Part& part = require_part(cluster, find_tree(), name);
    division = part.division();
    fingerprint.add(part.number());
    trees = division->trees();
    for (const std::shared_ptr<Part>& each : trees) {
      require_unwatched(each->level().tree(), name);
      fingerprint.add(each->number());
    }
    for (const Cell& block : part.own_blocks())
      weights.push_back({block, weigh(part.level(), part.level().find(block))});
  });

  rebalance(cluster.ranks, *division, trees, std::move(weights));
}

double sum_of_weights(const BlockLevel& level, int field, BlockNumber number) {
  const TreeStorage& tree = level.tree();
  const FieldInfo& info = tree.structure().fields[field];
  const int decider = tree.structure().decider_of(info.node);
  const NumberRun run = level.runs_of({&field, 1}, number).front();
  const std::int64_t cells_a_bit = run.count / tree.node(decider).block_cells;
  double total = 0;
  for (std::int64_t n = 0; n < run.count; ++n) {
    if (decider != level.node() && !tree.mask(decider, {number, 0}).test(n / cells_a_bit)) continue;
    Word word = 0;
    std::memcpy(&word, run.first + n * run.stride, size_of(run.type));
    const Type type = to_type(run.type);
    const double weight = float_value(Type::f64, evaluate_cast(type, Type::f64, normalize(type, word)));
    if (!(weight >= 0) || std::isinf(weight))
      fail("Cluster::rebalance takes finite weights of 0 or more, and field '{}' holds {}", info.name, weight);
    total += weight;
  }
  return total;
}

}  // namespace

Blocks distributed::occupied_blocks(const BlockLevel& level) {
  Blocks blocks = level.active_blocks();
  std::ranges::copy(level.interior_blocks(), std::back_inserter(blocks));
  return blocks;
}

void distributed::rebalance(Communicator& ranks, Division& division, const Parts& trees,
                            std::vector<WeightedBlock> weights) {
  const auto sum = [&](std::span<double> numbers) { ranks.transport().sum(numbers); };
  const Partition balanced = Partition::balanced(ranks.size(), std::move(weights), sum);
  const auto keep_only_own_blocks = [&] {
    for (const std::shared_ptr<Part>& part : trees) {
      remove_foreign_blocks(part->level(), division.partition, ranks.rank());
      part->level().tree().lists().clear();
    }
  };
  ranks.attempt(keep_only_own_blocks);
  ranks.check();
  for (const std::shared_ptr<Part>& part : trees) copy_to_owners(ranks, part->level(), balanced);
  division.partition = balanced;
  for (const std::shared_ptr<Part>& part : trees) part->level().tree().lists().clear();
  ranks.attempt([&] {
    keep_only_own_blocks();
    for (const std::shared_ptr<Part>& part : trees) sort_in_memory(part->level());
  });
  ranks.check();
}

void ClusterHandle::distribute(const TreeHandle& tree) const {
  constexpr std::string_view name = "Cluster::distribute";
  begin_operation(*state_, name, [&](Fingerprint& fingerprint) {
    TreeStorage& storage = tree.storage(name);
    require_same_context(*state_->context, *storage.context(), "a Cluster and a tree");
    if (storage.distribution() != nullptr) fail("{} was given a tree that is distributed already", name);
    require_unwatched(storage, name);
    (void)BlockLevel(storage);
    fingerprint.add(storage.structure().signature);
    for (const FieldInfo& field : storage.structure().fields) {
      for (const std::vector<std::byte>& constant : field.constants) fingerprint.add_bytes(constant);
    }
  });
  TreeStorage& storage = tree.storage(name);
  const BlockLevel level(storage);
  Communicator& ranks = state_->ranks;
  const std::shared_ptr<Division> division = division_for(*state_, shape_of(level));
  const std::vector<double> cell_sizes = agree_on_cell_sizes(ranks, storage);
  agree_on_derivatives(ranks, storage);
  copy_to_owners(ranks, level, division->partition);
  ranks.attempt([&] {
    for (int field = 0; field < std::ssize(cell_sizes); ++field) storage.set_cell_size(field, cell_sizes[field]);
    storage.set_distribution(std::make_unique<DistributedTree>(storage, state_, division));
    storage.lists().clear();
    remove_foreign_blocks(level, division->partition, ranks.rank());
  });
  ranks.check();
}

void ClusterHandle::rebalance(const TreeHandle& tree) const {
  rebalance_by(
      *state_, [&]() -> TreeStorage& { return tree.storage("Cluster::rebalance"); },
      [](const BlockLevel& level, BlockNumber number) {
        return static_cast<double>(level.count_active_cells(number));
      });
}

void ClusterHandle::rebalance(const FieldHandle& weights) const {
  rebalance_by(
      *state_, [&]() -> TreeStorage& { return *weights.tree(); },
      [&](const BlockLevel& level, BlockNumber number) { return sum_of_weights(level, weights.index, number); });
}

int ClusterHandle::rank_of(const NodeHandle& node, std::span<const int> cell) const {
  constexpr std::string_view name = "Cluster::rank_of";
  const Part& part = require_part(*state_, *node.tree(), name);
  const std::optional<Cell> local = node.tree()->node(node.index).from_origin(cell);
  if (!local) fail("{} was given a cell outside {}", name, node.tree()->structure().describe_bounds(node.index));
  return part.owner_of(block_of(*local, part.level().cells_in_block(node.index, name)));
}

}  // namespace lacuna::detail
