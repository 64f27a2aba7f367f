// Every operation announces a change to a tree before making it, for the sake of tapes and derivatives.
#pragma once

#include "core/other_threads.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

/// Tells the tree's watchers, and readies the derivatives among the fields.
void prepare_change(TreeStorage& tree, const TreeChange& change);

/// The change that a host operation makes to the tree of its target.
[[nodiscard]] TreeChange change_of(const HostOperation& operation);

/// Whether anyone needs to hear of a change to the tree, or to this field of it.
[[nodiscard]] inline bool is_followed(TreeStorage& tree, int field = -1) {
  return is_observed(*tree.context()) || !tree.watchers().empty() || tree.derivative(field) != nullptr;
}

void announce(const HostOperation& operation);

/// Announces a write of constants to a field. `write(field, elements)` writes other values to the same cells.
void announce_write(std::string_view operation, const FieldHandle& field, Change change,
                    HostElements<const void> values, std::function<void(const FieldHandle&, const void*)> write);

/// Announces a change in which cells are active. If the operation resets any cells, `repeat` resets them again.
void announce_topology(std::string_view operation, const std::shared_ptr<TreeStorage>& tree,
                       std::function<void(TreeStorage&)> repeat = {});

/// Throws UsageError for a gradient that lacks the part of cells which were deactivated.
void require_whole(TreeStorage& tree, int field);
/// Like `require_whole`, but throws only if this cell is one of the deactivated. `element` is what the cell reads as.
void require_whole_at(const FieldHandle& field, std::span<const int> cell, std::span<const std::byte> element);

/// For the values that an operation is about to write to the field.
void note_elements(const FieldHandle& field, HostElements<const void> values);

}  // namespace lacuna::detail
