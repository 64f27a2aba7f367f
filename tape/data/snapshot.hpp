#pragma once

#include <map>
#include <set>

#include "snode/storage/tree_image.hpp"
#include "tape/data/datum.hpp"
#include "tape/data/patch.hpp"

namespace lacuna::detail {

class Ranks;

/// Is called with each datum that is about to be restored.
using BeforeRestoring = std::function<void(const Touch&)>;

/// The values of some arrays and trees at one time. It keeps none of them alive.
class Snapshot {
 public:
  /// `version` is the array's `version()` or `place()`. If `with_tangent` is set, the array's tangent is saved too.
  void add(const std::shared_ptr<ArrayState>& array, ArrayState::Version version, bool with_tangent);
  void add(const std::shared_ptr<TreeStorage>& tree, std::vector<int> fields, bool with_topology);
  /// Saves the array as it is now, which differs from its value in `base` only in `slabs`.
  void add_changes(const std::shared_ptr<ArrayState>& array, const Snapshot& base, Slabs slabs);
  /// Adds the arrays of `other`.
  void append(const Snapshot& other);
  [[nodiscard]] bool has(const ArrayState& array) const { return find(array) != nullptr; }

  /// Calls `visit(array, version)` for each array that still exists.
  template <class Visit>
  void for_each_array(Visit visit) const {
    for (const SavedArray& saved : arrays_) {
      if (const std::shared_ptr<ArrayState> array = saved.array.lock()) visit(*array, saved.version);
    }
  }

  /// Restores everything, in the reverse order of adding.
  void restore(const BeforeRestoring& before = {}) const;

  /// Releases the saved values of data that no longer exists.
  void drop_expired();
  [[nodiscard]] std::int64_t bytes() const;

 private:
  struct SavedArray {
    std::weak_ptr<ArrayState> array;
    ArrayState::Version version;
    std::optional<Derivative::State> state;
    bool clears_tangent;
    /// To be applied to `version`, in order. If there are any, the version and all but the last patch belong to other
    /// snapshots.
    std::vector<std::shared_ptr<const Patch>> patches{};
  };

  struct SavedTree {
    std::weak_ptr<TreeStorage> tree;
    TreeImage image;
  };

  [[nodiscard]] const SavedArray* find(const ArrayState& array) const;

  std::vector<SavedArray> arrays_;
  std::vector<SavedTree> trees_;
};

/// Is notified before each launch and host operation of a thread.
class Observer {
 public:
  virtual void before(const Touch& touch) = 0;
  /// A hash of the launch or the operation, which leaves out the identity of the data that it touches.
  virtual void note_hash(std::uint64_t /*hash*/) {}
  /// A Scalar that holds a hash of the launch's choices, once the launch has run.
  virtual void note_choices(const std::shared_ptr<ArrayState>& /*hash*/) {}
  /// As Recorder::note_preparation.
  virtual void note_preparation(std::uint64_t /*serial*/, std::string_view /*solver*/) {}
  /// As Recorder::keep.
  virtual void keep_alive(const std::shared_ptr<const void>& /*object*/) {}
  /// Called as each collective operation begins.
  virtual void note_ranks(const std::shared_ptr<Ranks>& /*ranks*/) {}

 protected:
  ~Observer() = default;
};

/// Undoes all the changes that it observes. The tapes that watch a tree are not notified of these changes, and borrowed
/// memory is by default never written: its array moves to a copy for the time being.
class Rollback final : public Observer {
 public:
  enum class Tangents : std::uint8_t { are_undone, stay };

  /// The `exempt` data keeps its changes, unless its tree's topology is restored. So do tangents that `stay`.
  explicit Rollback(std::set<DatumKey> exempt = {}, Tangents tangents = Tangents::are_undone)
      : exempt_(std::move(exempt)), tangents_(tangents) {}
  Rollback(const Rollback&) = delete;
  Rollback& operator=(const Rollback&) = delete;
  ~Rollback();

  void before(const Touch& touch) override;
  /// Exempts the gradient and its tangent. Call this before any change to their tree.
  void exempt(const Datum& gradient);
  [[nodiscard]] const std::set<DatumKey>& exempt() const { return exempt_; }
  /// For the user's functions, which may read or write borrowed memory through their own pointers. Such memory is then
  /// changed in place, and written back. But an address that is borrowed from now on keeps its changes, as it may be
  /// gone by the end.
  void write_borrowed_in_place(ContextState& context) { in_place_since_ = context.next_serial(); }
  /// A new Rollback with the same exemptions.
  [[nodiscard]] Rollback nested() const { return Rollback(exempt_, tangents_); }

  /// The trees whose topology will be restored.
  [[nodiscard]] std::vector<std::shared_ptr<TreeStorage>> reshaped_trees() const;
  [[nodiscard]] bool has_topology_of(const TreeStorage& tree) const {
    return trees_.contains(tree.serial()) && trees_.at(tree.serial()).is_whole;
  }
  /// The destructor calls this, unless it has been called already.
  void restore();

 private:
  struct Tree {
    std::weak_ptr<TreeStorage> tree;
    bool is_whole = false;
  };

  struct BorrowedValues {
    std::weak_ptr<ArrayState> array;
    std::shared_ptr<ArrayState> tensor;  ///< The same array, if that keeps its memory alive.
    std::shared_ptr<const Allocation> values;
  };

  void keep(const std::shared_ptr<TreeStorage>& tree, const Touch& touch);
  void keep_borrowed(const std::shared_ptr<ArrayState>& array);

  std::set<DatumKey> exempt_;
  Tangents tangents_;
  std::set<DatumKey> kept_;
  std::map<std::uint64_t, Tree> trees_;
  Snapshot snapshot_;
  std::optional<std::uint64_t> in_place_since_;  // a serial
  std::vector<BorrowedValues> borrowed_;
};

}  // namespace lacuna::detail
