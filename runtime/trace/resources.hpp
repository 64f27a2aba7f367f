// The live data of one launch, in the order of its Signature.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/array/array_state.hpp"
#include "core/entry_log.hpp"
#include "runtime/trace/signature.hpp"
#include "runtime/values/message.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {

struct Resource : ResourceType {
  bool written = false;
  std::shared_ptr<ArrayState> array{};
  int member = 0;  ///< of the array's elements
  std::shared_ptr<EntryLog> log{};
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

  /// The extents of an array or a matrix builder.
  [[nodiscard]] std::span<const int> extents(int index) const {
    return list[index].array ? list[index].array->extents() : list[index].log->extents();
  }

  /// The capacity of the lists whose lengths are the resource `lengths`.
  [[nodiscard]] int capacity(int lengths) const { return structure(lengths).capacity_of_lists(list[lengths].field); }
  [[nodiscard]] std::string describe(int index) const;

  /// Call this before running. It gives each written array its own version of its data. Throws UsageError if a written
  /// array is const, or shares memory with another array, which would hide races.
  void prepare_writes() const;

  /// Carries out a `deactivate` for each of the cells, which are inside the layout. It changes `cells`.
  void remove(int index, Removal removal, std::span<Cell> cells) const;
};

}  // namespace lacuna::detail
