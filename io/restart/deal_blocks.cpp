#include "io/restart/deal_blocks.hpp"

#include <cstring>
#include <deque>

#include "distributed/blocks/memory_order.hpp"
#include "distributed/rebalance.hpp"
#include "io/restart/format.hpp"
#include "io/restart/part_blocks.hpp"

namespace lacuna::detail::restart {
namespace {

using namespace distributed;

/// Collective. Moves the cuts, and the other trees that are divided alike, but none of this tree's blocks.
void balance(Part& part) {
  const BlockLevel& level = part.level();
  Division& division = *part.division();
  Parts others = division.trees();
  const auto is_watched = [](const std::shared_ptr<Part>& each) { return !each->level().tree().watchers().empty(); };
  if (part.ranks().any(std::ranges::any_of(others, is_watched))) return;
  std::vector<WeightedBlock> weights;
  std::erase_if(others, [&](const std::shared_ptr<Part>& each) { return each.get() == &part; });
  part.ranks().attempt([&] {
    for (const Cell& block : level.active_blocks())
      weights.push_back({block, static_cast<double>(level.count_active_cells(level.find(block)))});
  });
  if (!part.ranks().any(!weights.empty())) return;
  rebalance(part.ranks(), division, others, std::move(weights));
  level.tree().lists().clear();
}

/// Sends a few blocks at a time, so that those which arrive can take the memory of those which have left.
class Delivery {
 public:
  explicit Delivery(const Part& part) : part_(part), level_(part.level()), fields_(level_.all_fields()) {
    std::erase_if(fields_, [&](int field) { return !is_saved(level_.tree().structure().fields[field]); });
  }

  /// Collective. Tells whether any block was on several ranks.
  bool run() {
    Communicator& ranks = part_.ranks();
    ranks.attempt([&] { sort_by_owner(); });
    while (ranks.any(!unsent_.empty())) {
      Packets outgoing;
      ranks.attempt([&] { outgoing = take_some(); });
      const Packets incoming = ranks.exchange(std::move(outgoing));
      ranks.attempt([&] {
        for (const auto& [rank, packet] : incoming) {
          for (PacketReader reader(packet); !reader.is_done();) receive(reader);
        }
      });
    }
    return ranks.any(has_merged_);
  }

 private:
  void sort_by_owner() {
    for (const Cell& block : occupied_blocks(level_)) {
      if (!part_.owns(block)) unsent_[part_.owner_of(block)].push_back(block);
    }
  }

  Packets take_some() {
    constexpr std::int64_t bytes_a_round = 1 << 20;
    Packets packets;
    for (auto& [owner, blocks] : unsent_) {
      for (auto left = blocks_in(level_, bytes_a_round / std::ssize(unsent_)); left > 0 && !blocks.empty(); --left) {
        const Cell& block = blocks.front();
        append(packets[owner], block);
        append(packets[owner], level_.exists(level_.find(block)));
        level_.pack(block, fields_, packets[owner]);
        level_.remove(block);
        blocks.pop_front();
      }
    }
    std::erase_if(unsent_, [](const auto& entry) { return entry.second.empty(); });
    return packets;
  }

  void receive(PacketReader& reader) {
    const auto block = reader.read<Cell>();
    const bool has_cells = reader.read<bool>();
    const BlockNumber own = level_.find(block);
    if (!level_.exists(own)) return level_.unpack(block, fields_, reader);
    (void)reader.read<std::uint8_t>();  // the block's state, which `pack` puts first
    if (!has_cells) return;
    has_merged_ = true;
    level_.unite_masks(own, reader);
    for (const int field : fields_) merge_values(field, own, reader);
  }

  void merge_values(int field, BlockNumber own, PacketReader& reader) const {
    const std::byte* background = level_.tree().structure().fields[field].constant(Inactive::background);
    for (const NumberRun& run : level_.runs_of({&field, 1}, own)) {
      const int bytes = size_of(run.type);
      for (std::int64_t n = 0; n < run.count; ++n) {
        const std::byte* const value = reader.take(bytes).data();
        if (std::memcmp(value, background, bytes) != 0) std::memcpy(run.first + n * run.stride, value, bytes);
      }
      background += bytes;
    }
  }

  const Part& part_;
  const BlockLevel& level_;
  std::vector<int> fields_;
  std::map<int, std::deque<Cell>> unsent_;  // by owner
  bool has_merged_ = false;
};

}  // namespace

void deal_blocks(Part& part) {
  balance(part);
  if (Delivery(part).run()) {
    // The blocks that several ranks had were weighed too often.
    balance(part);
    (void)Delivery(part).run();
  }
  part.ranks().attempt([&] { sort_in_memory(part.level()); });
  part.ranks().check();
}

}  // namespace lacuna::detail::restart
