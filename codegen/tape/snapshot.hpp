#pragma once

#include <map>
#include <set>

#include "codegen/tape/datum.hpp"
#include "codegen/tape/patch.hpp"
#include "snode/tree_image.hpp"

namespace lacuna::detail {

/// The values of some arrays and trees at one time. It keeps none of them alive.
class Snapshot {
 public:
  /// `version` is the array's `version` or `place`. Its tangent is taken too, if `with_tangent`.
  void add(const std::shared_ptr<ArrayState>& array, ArrayState::Version version, bool with_tangent);
  void add(const std::shared_ptr<TreeStorage>& tree, std::vector<int> fields, bool with_topology);
  /// The array as it is now, which differs only in these slabs from what `base` has of it.
  void add_changes(const std::shared_ptr<ArrayState>& array, const Snapshot& base, Slabs slabs);
  /// Takes the arrays of another too.
  void append(const Snapshot& other);
  [[nodiscard]] bool has(const ArrayState& array) const { return find(array) != nullptr; }

  /// Calls `visit(array, version)` for those that still exist.
  template <class Visit>
  void for_each_array(Visit visit) const {
    for (const SavedArray& saved : arrays_) {
      if (const std::shared_ptr<ArrayState> array = saved.array.lock()) visit(*array, saved.version);
    }
  }

  /// Puts everything back, the last added first. `before` is called with what is about to change.
  void restore(const std::function<void(const Touch&)>& before = {}) const;

  /// Lets go of the values of what no longer exists.
  void forget_the_dead();
  [[nodiscard]] std::int64_t bytes() const;

 private:
  struct SavedArray {
    std::weak_ptr<ArrayState> array;
    ArrayState::Version version;
    std::optional<Derivative::State> state;
    bool clears_tangent;
    /// To be applied to the version, in order. All but the last belong to other snapshots, as the version then does.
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

/// Hears of all that a thread's launches and host operations are about to do.
class Observer {
 public:
  virtual void before(const Touch& touch) = 0;
  /// A hash of the launch or the operation, but for which data it touches.
  virtual void note_hash(std::uint64_t /*hash*/) {}
  /// A Scalar that holds a hash of the launch's choices, once the launch has run.
  virtual void note_choices(const std::shared_ptr<ArrayState>& /*hash*/) {}
  /// As Recorder::note_preparation.
  virtual void note_preparation(std::uint64_t /*serial*/, std::string_view /*solver*/) {}
  /// As Recorder::keep.
  virtual void keep_alive(const std::shared_ptr<const void>& /*object*/) {}

 protected:
  ~Observer() = default;
};

/// Undoes all the changes that it hears of. Tapes that were watching a tree hear of none of them, and borrowed memory
/// is never written.
class Rollback final : public Observer {
 public:
  /// What is `exempt` keeps its changes, unless its tree's topology is put back.
  explicit Rollback(std::set<DatumKey> exempt = {}) : exempt_(std::move(exempt)) {}
  Rollback(const Rollback&) = delete;
  Rollback& operator=(const Rollback&) = delete;
  ~Rollback();

  void before(const Touch& touch) override;
  /// The gradient and its tangent, before any change to their tree.
  void exempt(const Datum& gradient);
  [[nodiscard]] const std::set<DatumKey>& exempt() const { return exempt_; }

  [[nodiscard]] bool has_topology_of(const TreeStorage& tree) const {
    return trees_.contains(tree.serial()) && trees_.at(tree.serial()).is_whole;
  }
  /// If this has not been called, the destructor does it.
  void restore();

 private:
  struct Tree {
    std::weak_ptr<TreeStorage> tree;
    bool is_whole = false;
  };

  void keep(const std::shared_ptr<TreeStorage>& tree, const Touch& touch);

  std::set<DatumKey> exempt_;
  std::set<DatumKey> kept_;
  std::map<std::uint64_t, Tree> trees_;
  Snapshot snapshot_;
};

}  // namespace lacuna::detail
