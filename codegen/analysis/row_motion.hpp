// Finds how the values of a `parallel_for` change along a row, which is a run of its last coordinate.
//
// Most indices are linear in that coordinate, or are made of linear *pieces*, as clamped and periodic ones are. Away
// from the borders one piece holds for a long stretch, the *interior*. There an index moves by a constant *slope* from
// cell to cell, so it is in range throughout if it is at both ends:
//
//     i + 1                       slope 1
//     min(i + 1, n - 1)           slope 1, while i + 1 <= n - 1
//     (i + n - 1) % n             slope 1, while the quotient stays the same
//     i > 0                       slope 0, until the answer changes
//     i + k, in a loop over k     slope 1, and *spread* over the values of k
#pragma once

#include <map>
#include <optional>

#include "codegen/ir/ir.hpp"

namespace lacuna::detail::passes {

struct Motion {
  std::int64_t slope = 0;
  /// How many operations lie between the counter of an inner loop and this value, plus one; 0 if it follows no counter.
  int spread = 0;
  /// Whether it depends on the last coordinate at all. If not, it is the same in all lanes, even outside the interior.
  bool follows_row = false;

  /// Whether it is one number throughout the interior.
  [[nodiscard]] bool is_still() const { return slope == 0 && spread == 0; }
};

class RowMotion {
 public:
  /// With `all`, the other coordinates are spread over their ranges, so that what is proved holds for every row.
  enum class Rows { one, all };
  enum class Pieces { followed, ignored };

  RowMotion(const ir::Function& function, const ir::Instruction& loop, Rows rows, Pieces pieces);

  /// Nothing if the value has no constant slope, as one that is loaded has not.
  [[nodiscard]] std::optional<Motion> of(ir::Value value) const { return motions_[value.id]; }
  [[nodiscard]] bool are_known(std::span<const ir::Value> values) const;

  /// Whether the instruction has a slope only while one of its pieces holds.
  [[nodiscard]] bool has_pieces(const ir::Instruction& instruction) const { return pieces_.contains(&instruction); }
  /// Of a `min`, a `max` or a `select` that has pieces: the position of the operand that it gives in the interior.
  [[nodiscard]] int kept_operand(const ir::Instruction& instruction) const { return pieces_.at(&instruction); }

 private:
  [[nodiscard]] std::optional<Motion> find(const ir::Instruction& instruction);
  [[nodiscard]] std::optional<Motion> find_linear(const ir::Instruction& instruction) const;
  [[nodiscard]] std::optional<Motion> find_piece(const ir::Instruction& instruction);
  [[nodiscard]] std::optional<std::int64_t> constant_of(ir::Value value) const;

  const ir::Function& function_;
  bool follows_pieces_;
  std::vector<const ir::Instruction*> defined_by_;
  std::vector<std::optional<Motion>> motions_;
  std::map<const ir::Instruction*, int> pieces_;
};

}  // namespace lacuna::detail::passes
