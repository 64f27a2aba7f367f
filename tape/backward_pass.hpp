#pragma once

#include "tape/data/history.hpp"
#include "tape/differentiation.hpp"
#include "tape/non_finite_search.hpp"
#include "tape/range.hpp"
#include "tape/ranks/rank_parts.hpp"

namespace lacuna::detail {

/// One backward run of a tape. It tracks where the gradients are, and how to restore the data afterwards.
///
/// A field's gradient shares the field's blocks. So before restoring an earlier topology, the pass moves the tree's
/// gradients to a *spare* tree, and later copies them back cell by cell. The gradients of cells that were inactive in
/// the earlier topology are dropped.
class BackwardPass {
 public:
  /// `settings` are those of the enclosing scope.
  explicit BackwardPass(const Differentiation::Settings& settings);

  /// Takes charge of the datum's gradient, which becomes logically zero unless `keeps_gradient` is set. Call this first
  /// for every datum that the tape knows.
  void claim(const Datum& datum, bool keeps_gradient = false);
  [[nodiscard]] bool has_claimed(const TreeStorage& tree) const { return trees_.contains(tree.serial()); }
  /// Call this for a tree that no earlier step uses.
  void release(const TreeStorage& tree) { trees_.erase(tree.serial()); }

  /// These take the datum, and not its gradient. A gradient that "stands for zero" is logically zero, but its memory
  /// may hold anything until `ready_gradient`.
  [[nodiscard]] bool stands_for_zero(const Datum& datum) const;
  void set_stands_for_zero(const Datum& datum, bool is_so);
  Datum ready_gradient(const Datum& datum);
  [[nodiscard]] bool has_nonzero_gradients(const TreeStorage& tree) const {
    return !nonzero_gradients(trees_.at(tree.serial())).empty();
  }
  /// The tree that currently holds the gradients of `tree`: that tree itself, or its spare.
  [[nodiscard]] std::shared_ptr<TreeStorage> home_of(const std::shared_ptr<TreeStorage>& tree) const;

  /// Restores the image. If the image has a topology, the gradients are left in the spare tree.
  void undo(const Undo& undo);
  void move_out(const std::shared_ptr<TreeStorage>& tree);
  /// Brings all gradients back to their own trees.
  void settle();
  /// Undoes `changes`, but keeps the gradients.
  void roll_back(Rollback& changes);

  /// Both restore the data as the pass found it. `finish` keeps the gradients, and `abandon` zeroes them.
  void finish();
  void abandon();

  /// The settings for launches on the gradients, or on data that is to be restored.
  [[nodiscard]] const Differentiation::Settings& settings() const { return settings_; }
  [[nodiscard]] Rollback& rollback() { return rollback_; }

  /// The form in which to run an adjoint that is not differentiated again. This may bind another resource.
  const CompiledKernel& form_in_range(const CompiledKernel& adjoint, Arguments& arguments) const {
    return range != nullptr ? range->form_of(adjoint, arguments) : detail::form_in_range(adjoint, arguments);
  }

  Path path;
  RankParts rank_parts{*this};
  Rewinder rewinder;
  NonFiniteSearch* search = nullptr;
  RangeWatch* range = nullptr;  ///< null unless the pass can be repeated
  bool leans = false;           ///< see Adjoint::lean

 private:
  struct Tree {
    std::shared_ptr<TreeStorage> tree;
    std::vector<int> gradients{};
    std::set<int> zeros{};
    std::shared_ptr<LayoutState> spare{};
    bool is_out = false;
  };

  [[nodiscard]] std::vector<int> nonzero_gradients(const Tree& tree) const;
  void settle(Tree& tree);

  Rollback rollback_;
  Differentiation::Settings settings_;
  std::map<std::uint64_t, Tree> trees_;
  std::vector<Datum> arrays_;
  std::set<std::shared_ptr<ArrayState>> zero_arrays_;  // whose gradients stand for zero
};

/// A copy that later changes to the original do not affect. If `with_tangent` is set, the tangent is copied too.
struct PrivateCopy {
  PrivateCopy(const Datum& original, bool with_tangent);

  std::shared_ptr<LayoutState> layout;
  Datum datum;
};

}  // namespace lacuna::detail
