// The memory that a kernel refers to. The IR knows each piece by its position here, never by its address.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/array_state.hpp"
#include "core/entry_log.hpp"
#include "snode/tree_storage.hpp"

namespace lacuna::detail::ir {

/// A field, an array or the entries of a matrix builder.
struct Resource {
  ElementType element;
  int axes = 0;
  bool written = false;

  int tree = -1;  ///< for a field: a position in Resources::trees
  int field = -1;
  std::shared_ptr<ArrayState> array{};
  std::shared_ptr<EntryLog> log{};

  [[nodiscard]] bool is_field() const { return tree >= 0; }
};

struct Resources {
  std::vector<Resource> list;
  std::vector<std::shared_ptr<TreeStorage>> trees;

  const Resource& operator[](int index) const { return list[index]; }

  [[nodiscard]] TreeStorage& tree(int field) const { return *trees[list[field].tree]; }
  [[nodiscard]] const FieldInfo& field(int index) const { return tree(index).structure().fields[list[index].field]; }

  /// Of an array or a matrix builder.
  [[nodiscard]] std::span<const int> extents(int index) const {
    return list[index].array ? list[index].array->extents() : list[index].log->extents();
  }

  [[nodiscard]] std::string describe(int index) const {
    if (list[index].is_field()) return "field '" + field(index).name + "'";
    return list[index].array ? list[index].array->describe() : list[index].log->describe();
  }
};

}  // namespace lacuna::detail::ir
