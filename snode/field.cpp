#include <fmt/ranges.h>

#include <climits>
#include <cstring>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "snode/active_cells.hpp"

namespace lacuna::detail {
namespace {

const FieldInfo& info_of(const FieldHandle& field) {
  if (!field.layout) fail("an empty Field handle was used; get fields from Node::place");
  return field.layout->structure.fields[field.index];
}

}  // namespace

const std::string& FieldHandle::name() const { return info_of(*this).name; }

const std::shared_ptr<TreeStorage>& FieldHandle::tree() const {
  const std::string& field = name();
  if (!layout->finalized) fail("field '{}' was used before its layout was finalized", field);
  if (!layout->tree) fail("field '{}' was used after its tree was destroyed", field);
  if (!layout->tree->context()->is_alive()) layout->tree->context()->require_alive(fmt::format("field '{}'", field));
  return layout->tree;
}

void FieldHandle::constant(Inactive which, void* value) const {
  const FieldInfo& info = info_of(*this);
  std::memcpy(value, info.constant(which), info.element.bytes());
}

void FieldHandle::read(std::span<const int> cell, void* value) const {
  require_host("Field::read");
  const TreeStorage& storage = *tree();
  const int node = info_of(*this).node;
  const std::optional<Cell> local = storage.node(node).from_origin(cell);
  if (!local) return constant(Inactive::background, value);
  storage.read(index, storage.find(node, *local), value);
}

void FieldHandle::write(std::span<const int> cell, const void* value) const {
  require_host("Field::write");
  TreeStorage& storage = *tree();
  const int node = info_of(*this).node;
  const std::optional<Cell> local = storage.node(node).from_origin(cell);
  if (!local) {
    fail("cannot write field '{}' at ({}): its layout covers {}", name(), fmt::join(cell, ", "),
         storage.structure().describe_bounds(node));
  }
  storage.write(index, storage.activate(node, *local), value);
}

int number_cells(const FieldHandle& field) {
  require_host("number_cells");
  TreeStorage& tree = *field.tree();
  const int node = info_of(field).node;
  const std::span<const Container> list = tree.lists().containers(node);
  const std::vector<std::int64_t> offsets = active_offsets(tree, node, list);
  if (offsets.back() > INT_MAX) fail("field '{}' has {} cells, too many to number", field.name(), offsets.back());

  tree.context()->parallel_for(std::ssize(list), container_grain(tree.node(node)), [&](auto begin, auto end) {
    for (std::int64_t entry = begin; entry < end; ++entry) {
      const Place first = first_place(tree.node(node), list[entry].number);
      int* numbers = reinterpret_cast<int*>(tree.values(field.index, 0, first));
      auto next = static_cast<int>(offsets[entry]);
      for_each_active(tree, node, list[entry], [&](std::int64_t index) { numbers[index] = next++; });
    }
  });
  return static_cast<int>(offsets.back());
}

}  // namespace lacuna::detail
