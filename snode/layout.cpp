#include "core/fail.hpp"
#include "snode/tree_storage.hpp"

namespace lacuna::detail {
namespace {

Structure& open_structure(const NodeHandle& node) {
  if (!node.layout) fail("an empty Node handle was used; get nodes from Layout::root");
  if (node.layout->finalized) fail("a finalized layout cannot change; add every node and field before finalize");
  return node.layout->structure;
}

std::vector<std::byte> bytes_of(const void* value, ElementType element) {
  const auto* first = static_cast<const std::byte*>(value);
  return {first, first + element.bytes()};
}

}  // namespace

NodeHandle NodeHandle::new_root(std::span<const int> origin) {
  auto layout = std::make_shared<LayoutState>();
  layout->structure.axes = static_cast<int>(origin.size());
  std::ranges::copy(origin, layout->structure.origin.begin());
  return {std::move(layout), 0};
}

NodeHandle NodeHandle::add_child(NodeKind kind, std::span<const int> extents) const {
  return {layout, open_structure(*this).add_node(index, kind, extents)};
}

FieldHandle NodeHandle::place(std::string name, ElementType element, const void* background,
                              const void* interior) const {
  Structure& structure = open_structure(*this);
  if (interior != nullptr) structure.shared_blocks = 2;
  FieldInfo field{.name = std::move(name), .element = element};
  field.constants = {bytes_of(background, element), bytes_of(interior != nullptr ? interior : background, element)};
  return {layout, structure.add_field(index, std::move(field))};
}

TreeHandle::TreeHandle(const NodeHandle& root, Context& context) {
  if (root.layout && root.layout->finalized) fail("the layout is already finalized; build another for a second tree");
  Structure structure = open_structure(root);
  structure.arrange();
  root.layout->tree = std::make_shared<TreeStorage>(std::move(structure), Internals::of(context));
  root.layout->finalized = true;
  layout_ = root.layout;
}

}  // namespace lacuna::detail
