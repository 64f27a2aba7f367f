// What a tape needs of a cluster. distributed/ implements it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include <lacuna/core/array_handle.hpp>

namespace lacuna::detail {

class ContextState;
class TreeStorage;

/// All functions but `rank` and `size` are collective.
class Ranks {
 public:
  enum class Likeness {
    same,  ///< but for the order in which threads took their sums
    close,
    different,
  };

  virtual ~Ranks() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// The numbers of all ranks, one rank after another.
  [[nodiscard]] virtual std::vector<std::int64_t> gather(std::span<const std::int64_t> numbers) = 0;
  /// A new array with the sum of the ranks' floats.
  [[nodiscard]] virtual ArrayHandle sum(const ArrayHandle& own) = 0;
  /// How alike the ranks' floats are.
  [[nodiscard]] virtual Likeness compare(const ArrayState& own) = 0;

  [[nodiscard]] std::int64_t least(std::int64_t number);
  [[nodiscard]] bool any(bool flag) { return least(flag ? 0 : 1) == 0; }
};

/// Tells whatever is differentiating `context` on this thread that a collective operation begins.
void note_ranks(const ContextState& context, const std::shared_ptr<Ranks>& ranks);

/// Whether any rank that has a part of these trees passed true. It is collective if one of them is distributed.
[[nodiscard]] bool holds_on_any_rank(bool flag, std::span<const std::shared_ptr<TreeStorage>> trees);

}  // namespace lacuna::detail
