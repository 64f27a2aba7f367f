// A restart file has no index, so the ranks decode it in turn, each its own stretch of the bytes. One stops between two
// blocks, and hands the next the *open* bytes: all that has been read, less the blocks that are finished, which it also
// strikes from their masks and counts. Those bytes and the rest of the file are again a valid tree.
#pragma once

#include "io/input_file.hpp"
#include "io/team.hpp"

namespace lacuna::detail::restart {

class Stretch {
 public:
  /// The file stands at the tree's first byte. `baton` is what the rank before gave, and is empty on the first.
  Stretch(InputFile& file, const Team& team, std::span<const std::byte> baton);

  /// Whether the ranks before have read all of it.
  [[nodiscard]] bool is_empty() const { return position_ >= end_; }
  /// Ask this before each block.
  [[nodiscard]] bool is_used_up() const { return inherited_.is_done() && position_ >= end_; }
  [[nodiscard]] std::int64_t position() const { return position_; }

  void read(void* target, std::int64_t count);

  /// The place among the open bytes of the next to be read. The last rank keeps none.
  [[nodiscard]] std::size_t mark() const { return open_.size(); }
  void drop_since(std::size_t mark) { open_.resize(mark); }
  void clear_bit(std::size_t mask, std::int64_t bit);
  void overwrite(std::size_t mark, std::uint64_t number);

  [[nodiscard]] distributed::Packet baton(bool has_tree_ended) const;

 private:
  InputFile& file_;
  bool is_last_;
  std::int64_t position_;
  std::int64_t end_;
  distributed::PacketReader inherited_;
  distributed::Packet open_;
};

}  // namespace lacuna::detail::restart
