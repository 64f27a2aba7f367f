#pragma once

#include "codegen/tape/differentiation.hpp"
#include "codegen/tape/history.hpp"
#include "codegen/tape/non_finite_search.hpp"

namespace lacuna::detail {

/// One run of a tape backward: where the gradients are, and how to leave the data as it was found.
///
/// A field's gradient shares its blocks. So to put an earlier topology back, the pass first moves the tree's gradients
/// to a *spare* tree, from which they later return cell by cell. Those of cells that were then inactive are dropped.
class BackwardPass {
 public:
  /// The settings are those of the scope around it.
  explicit BackwardPass(const Differentiation::Settings& settings);

  /// Takes charge of the datum's gradient, which from now on stands for zero unless it is to be kept. All that a tape
  /// knows of comes here first.
  void claim(const Datum& datum, bool keeps_gradient = false);
  [[nodiscard]] bool has_claimed(const TreeStorage& tree) const { return trees_.contains(tree.serial()); }
  /// For a tree that no earlier step knows of.
  void release(const TreeStorage& tree) { trees_.erase(tree.serial()); }

  /// These take the datum, and not its gradient. One that stands for zero may hold anything until it is readied.
  [[nodiscard]] bool stands_for_zero(const Datum& datum) const;
  void set_stands_for_zero(const Datum& datum, bool is_so);
  Datum ready_gradient(const Datum& datum);
  [[nodiscard]] bool has_nonzero_gradients(const TreeStorage& tree) const {
    return !nonzero_gradients(trees_.at(tree.serial())).empty();
  }
  /// The tree that has this one's gradients now.
  [[nodiscard]] std::shared_ptr<TreeStorage> home_of(const std::shared_ptr<TreeStorage>& tree) const;

  /// Puts the image back. If that has a topology, the gradients are left in the spare tree.
  void undo(const Undo& undo);
  void move_out(const std::shared_ptr<TreeStorage>& tree);
  /// Brings all gradients back to their own trees.
  void settle();
  /// Lets another rollback do its work, and keeps the gradients.
  void roll_back(Rollback& changes);

  /// Leaves the data as it was found, with the gradients, or else with zeros for them.
  void finish();
  void abandon();

  /// For launches on the gradients, or on data that is to be put back.
  [[nodiscard]] const Differentiation::Settings& settings() const { return settings_; }
  [[nodiscard]] Rollback& rollback() { return rollback_; }

  Path path;
  Rewinder rewinder;
  NonFiniteSearch* search = nullptr;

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
};

/// A copy that stays as it is whatever happens to the original. With tangents, it has the original's too.
struct PrivateCopy {
  PrivateCopy(const Datum& original, bool with_tangent);

  std::shared_ptr<LayoutState> layout;
  Datum datum;
};

}  // namespace lacuna::detail
