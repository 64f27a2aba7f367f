#pragma once

#include "solvers/direct/native/schedule.hpp"
#include "solvers/direct/symbolic.hpp"

namespace lacuna::detail {

/// Where the numbers of a multifrontal factorization go, and who computes them. Sizes count the entries of one side.
class Plan {
 public:
  /// Where a front's contribution block waits for its parent. Within a task, blocks alternate by depth between the two
  /// ends of one stack. So a block is built while its children's blocks are still in place, and no block is ever moved.
  enum class Shelf : std::uint8_t { bottom, top, own };

  struct Place {
    std::int64_t panel = 0;         ///< In the factor.
    std::int64_t border = 0;        ///< In the lists of borders.
    std::int64_t contribution = 0;  ///< From its end of the stack.
    Shelf shelf = Shelf::own;
  };

  Plan(std::shared_ptr<const Symbolic> symbolic, int threads);

  [[nodiscard]] const Symbolic& symbolic() const { return *symbolic_; }
  [[nodiscard]] int size() const { return children_.count(); }
  [[nodiscard]] const Supernode& node(int index) const { return symbolic_->supernodes.nodes[index]; }
  [[nodiscard]] const Place& place(int index) const { return places_[index]; }
  [[nodiscard]] std::span<const int> children(int index) const { return children_[index]; }
  [[nodiscard]] const Schedule& schedule() const { return schedule_; }

  [[nodiscard]] std::int64_t factor_size() const { return places_.back().panel; }
  [[nodiscard]] std::int64_t stack_size(Range task) const;
  /// An estimate of the most that contribution blocks and packed operands take at once.
  [[nodiscard]] std::int64_t working_size() const;

  /// The lists below can be large, so they are not made until this is called.
  void list_borders(ContextState& context);
  [[nodiscard]] std::int64_t unlisted_bytes() const;

  /// The positions of the rows below a supernode, rising.
  [[nodiscard]] std::span<const int> border(int index) const { return list(borders_, index); }
  /// Where the border's rows are in the parent's front, if no pivot is delayed.
  [[nodiscard]] std::span<const int> rows_in_parent(int index) const { return list(rows_in_parent_, index); }

 private:
  [[nodiscard]] std::span<const int> list(const Buffer<int>& lists, int index) const {
    return {lists.data() + places_[index].border, lists.data() + places_[index + 1].border};
  }
  void shelve(Range task);

  std::shared_ptr<const Symbolic> symbolic_;
  Groups children_;
  Schedule schedule_;
  std::vector<Place> places_;  // and one past the last
  Buffer<int> borders_;
  Buffer<int> rows_in_parent_;
};

}  // namespace lacuna::detail
