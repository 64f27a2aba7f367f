#include "distributed/blocks/memory_order.hpp"

#include <unordered_map>

namespace lacuna::detail::distributed {
namespace {

bool is_nearly_sorted(std::span<const BlockNumber> numbers) {
  constexpr std::size_t blocks_a_descent = 16;
  std::size_t descents = 0;
  for (std::size_t n = 1; n < numbers.size(); ++n) descents += numbers[n] < numbers[n - 1] ? 1 : 0;
  return descents * blocks_a_descent <= numbers.size();
}

/// A pool hands out first the block that it got back last.
void swap_places(const BlockLevel& level, std::span<const int> fields, const std::array<Cell, 2>& blocks,
                 Packet& buffer) {
  buffer.clear();
  for (const Cell& block : blocks) level.pack(block, fields, buffer);
  for (const Cell& block : blocks) level.remove(block);
  PacketReader reader(buffer);
  for (const Cell& block : blocks) level.unpack(block, fields, reader);
}

}  // namespace

void sort_in_memory(const BlockLevel& level) {
  const std::vector<Cell> blocks = level.active_blocks();
  std::vector<BlockNumber> numbers(blocks.size());
  std::ranges::transform(blocks, numbers.begin(), [&](const Cell& block) { return level.find(block); });
  if (is_nearly_sorted(numbers)) return;

  std::unordered_map<BlockNumber, std::size_t> holders;
  for (std::size_t n = 0; n < blocks.size(); ++n) holders[numbers[n]] = n;
  std::vector<BlockNumber> wanted = numbers;
  std::ranges::sort(wanted);
  const std::vector<int> fields = level.all_fields();
  Packet buffer;
  for (std::size_t n = 0; n < blocks.size(); ++n) {
    const std::size_t other = holders.at(wanted[n]);
    if (other == n) continue;
    swap_places(level, fields, {blocks[n], blocks[other]}, buffer);
    numbers[other] = numbers[n];
    holders.at(numbers[other]) = other;
  }
}

}  // namespace lacuna::detail::distributed
