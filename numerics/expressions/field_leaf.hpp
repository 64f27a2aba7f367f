#pragma once

#include "numerics/expressions/term.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail::expressions {

/// A field in an expression. A field is not copied on write as an array is, so the leaf watches for a change, after
/// which it refuses to be read.
class FieldLeaf final : Watchers::Watcher {
 public:
  explicit FieldLeaf(FieldHandle field);
  FieldLeaf(const FieldLeaf&) = delete;
  FieldLeaf& operator=(const FieldLeaf&) = delete;
  ~FieldLeaf();

  [[nodiscard]] const FieldHandle& handle() const { return field_; }
  /// In a kernel. Throws UsageError if the result could differ from what it would have been when the leaf was made.
  [[nodiscard]] Components load(Variables cell) const;

 private:
  void before_change(TreeStorage& tree, const TreeChange& change) override;

  FieldHandle field_;
  std::weak_ptr<TreeStorage> tree_;
  std::weak_ptr<PendingArrays> scope_;
  std::atomic<bool> has_changed_ = false;
};

}  // namespace lacuna::detail::expressions
