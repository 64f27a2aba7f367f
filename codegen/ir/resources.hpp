// What a kernel refers to outside itself. The IR knows each thing by its position here, never by its address.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "codegen/ir/message.hpp"
#include "core/array_state.hpp"
#include "core/entry_log.hpp"
#include "snode/tree_storage.hpp"

namespace lacuna::detail::ir {

/// A field, an array, the entries of a matrix builder, or a node, which is like a field with no components. Each member
/// of a struct is a resource of its own.
struct Resource {
  ElementType element;
  int axes = 0;
  bool written = false;

  // Of a field or a node.
  int tree = -1;  ///< a position in Resources::trees
  int node = -1;  ///< never one that holds blocks, for which its field holder stands
  int field = -1;
  int lengths = -1;  ///< on a dynamic node: the resource of its lengths

  std::shared_ptr<ArrayState> array{};
  int member = 0;  ///< of the array's elements
  std::shared_ptr<EntryLog> log{};

  [[nodiscard]] bool is_in_tree() const { return tree >= 0; }
  /// In bytes, within an element of the array.
  [[nodiscard]] int member_offset() const { return array->layout().members[member].offset; }
};

struct Resources {
  std::vector<Resource> list;
  std::vector<std::shared_ptr<TreeStorage>> trees;
  std::vector<Message> messages;

  const Resource& operator[](int index) const { return list[index]; }

  [[nodiscard]] TreeStorage& tree(int index) const { return *trees[list[index].tree]; }
  [[nodiscard]] const Structure& structure(int index) const { return tree(index).structure(); }
  [[nodiscard]] const NodeInfo& node(int index) const { return tree(index).node(list[index].node); }
  [[nodiscard]] const FieldInfo& field(int index) const { return structure(index).fields[list[index].field]; }

  /// Of an array or a matrix builder.
  [[nodiscard]] std::span<const int> extents(int index) const {
    return list[index].array ? list[index].array->extents() : list[index].log->extents();
  }

  /// Of the lists whose lengths this is.
  [[nodiscard]] int capacity(int lengths) const;
  [[nodiscard]] std::string describe(int index) const;

  /// Call this before running. It gives each array that is written its own version of its data. Throws UsageError if
  /// one is const, or shares memory with another, which would hide races.
  void prepare_writes() const;

  /// Carries out a `deactivate`, for a cell that is inside the layout.
  void remove(int index, Removal removal, std::span<const int> cell) const;
};

}  // namespace lacuna::detail::ir
