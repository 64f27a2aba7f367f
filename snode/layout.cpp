#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {
namespace {

Structure& open_structure(const NodeHandle& node) {
  if (!node.layout) fail("an empty Node handle was used; get nodes from Layout::root");
  if (node.layout->finalized) fail("a finalized layout cannot change; add every node and field before finalize");
  return node.layout->structure;
}

std::vector<std::byte> bytes_of(const void* element, const Member& member) {
  const auto* first = static_cast<const std::byte*>(element) + member.offset;
  return {first, first + member.type.bytes()};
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

NodeHandle NodeHandle::add_list(int capacity) const {
  return {layout, open_structure(*this).add_list(index, capacity)};
}

FieldHandle NodeHandle::place(const std::string& name, ElementLayout element, Storage storage, const void* background,
                              const void* interior) const {
  Structure& structure = open_structure(*this);
  if (interior != nullptr) structure.shared_blocks = 2;
  const int first = static_cast<int>(structure.fields.size());
  const bool interleaved = storage == Storage::interleaved;
  for (const Member& member : element.members) {
    structure.add_field(
        index,
        {.name = name,
         .member_name = member.name,
         .element = member.type,
         .constants = {bytes_of(background, member), bytes_of(interior != nullptr ? interior : background, member)},
         .members = &member == element.members.data() ? static_cast<int>(element.members.size()) : 0,
         .member_offset = member.offset,
         .stride = interleaved ? element.bytes : size_of(member.type.scalar),
         .interleaved = interleaved});
  }
  return {layout, first};
}

FieldHandle NodeHandle::place_differentiable(const std::string& name, ElementLayout element, Storage storage,
                                             const void* background, const void* interior, bool tangents) const {
  if (!element.has_floats()) fail("field '{}' cannot be differentiable, as it holds no float or double", name);
  const std::vector<std::byte> zero(element.bytes);
  const auto derive = [&](const FieldHandle& of, Role role) {
    const bool is_gradient = role == Role::gradient;
    FieldHandle derived =
        place(of.name() + (is_gradient ? ".grad" : ".tangent"), element, storage, zero.data(), nullptr);
    for (int member = 0; member < std::ssize(element.members); ++member) {
      FieldInfo& info = layout->structure.fields[of.index + member];
      (is_gradient ? info.gradient : info.tangent) = derived.index + member;
      layout->structure.fields[derived.index + member].role = role;
    }
    return derived;
  };
  FieldHandle field = place(name, element, storage, background, interior);
  const FieldHandle gradient = derive(field, Role::gradient);
  if (tangents) {
    derive(field, Role::tangent);
    derive(gradient, Role::tangent);
  }
  return field;
}

std::shared_ptr<LayoutState> make_private_tree(Structure arranged, const std::shared_ptr<ContextState>& context) {
  auto layout = std::make_shared<LayoutState>(LayoutState{arranged, true});
  layout->tree = std::make_shared<TreeStorage>(std::move(arranged), context, layout);
  return layout;
}

std::shared_ptr<LayoutState> make_tree_like(const TreeStorage& model) {
  std::shared_ptr<LayoutState> layout = make_private_tree(model.structure(), model.context());
  if (const Distribution* const ranks = model.distribution()) ranks->extend_to(*layout->tree);
  return layout;
}

void LayoutState::refuse_placeholder(std::string_view property) const {
  if (!is_placeholder) return;
  fail("argument '{}' of a graph has no {} until the graph runs; capture the field instead", structure.fields[0].name,
       property);
}

TreeHandle::TreeHandle(const NodeHandle& root, Context& context) {
  require_no_recorder("finalizing a layout");
  if (root.layout && root.layout->finalized) fail("the layout is already finalized; build another for a second tree");
  Structure structure = open_structure(root);
  structure.arrange();
  root.layout->tree = std::make_shared<TreeStorage>(std::move(structure), Internals::of(context), root.layout);
  TreeStorage& tree = *root.layout->tree;
  for (int field = 0; field < std::ssize(tree.structure().fields); ++field) {
    Derivative* const derivative = tree.derivative(field);
    if (derivative != nullptr) tree.context()->service<Derivatives>().add({root.layout->tree, derivative});
  }
  root.layout->finalized = true;
  layout_ = root.layout;
}

}  // namespace lacuna::detail
