#include "runtime/trace/arguments.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace lacuna::detail {
namespace {

/// The position of the first item that matches, or the number of items.
template <class Items, class Predicate>
int position_of(const Items& items, Predicate matches) {
  return static_cast<int>(std::ranges::find_if(items, matches) - items.begin());
}

ResourceType type_of(const Resource& resource, const Resources& resources) {
  ResourceType type = resource;
  if (type.field >= 0) type.field = resources.trees[type.tree]->structure().fields[type.field].first_alike;
  return type;
}

}  // namespace

void Arguments::begin(ContextState& context, const std::string& kernel) {
  context_ = &context;
  kernel_ = &kernel;
  numbers_.clear();
  locations_.clear();
  resources_.messages.clear();
}

void Arguments::release() {
  resources_.list.clear();
  resources_.trees.clear();
}

Signature Arguments::signature() const {
  Signature result{.list = {}, .names = this};
  for (const Resource& resource : resources_.list) result.list.push_back(type_of(resource, resources_));
  for (const auto& tree : resources_.trees) result.trees.push_back(&tree->structure());
  return result;
}

void Arguments::encode_signature(std::vector<std::int32_t>& key) const {
  for (const Resource& resource : resources_.list) type_of(resource, resources_).encode(key);
  for (const auto& tree : resources_.trees) {
    const std::vector<std::int32_t>& structure = tree->structure().signature;
    key.insert(key.end(), structure.begin(), structure.end());
  }
}

int Arguments::add_resource(Resource resource, const ContextState& owner) {
  const int index = static_cast<int>(resources_.list.size());
  resources_.list.push_back(std::move(resource));
  if (&owner == context_) return index;
  const std::string stranger = resources_.describe(index);
  resources_.list.pop_back();
  fail("{} and {} belong to different contexts; create them with the same one", describe(), stranger);
}

int Arguments::bind_in_tree(const std::shared_ptr<TreeStorage>& storage, int node, int field) {
  const int tree = position_of(resources_.trees, [&](const auto& known) { return known == storage; });
  if (tree == std::ssize(resources_.trees)) resources_.trees.push_back(storage);
  const int index = position_of(resources_.list, [&](const Resource& known) {
    return known.tree == tree && known.node == node && known.field == field;
  });
  if (index < std::ssize(resources_.list)) return index;

  const Structure& structure = storage->structure();
  const ElementType element = field >= 0 ? structure.fields[field].element : ElementType{ScalarType::boolean, 0};
  add_resource({{ResourceType::Kind::in_tree, element, structure.axes, tree, node, field}}, *storage->context());
  if (const int lengths = structure.nodes[node].lengths; lengths >= 0) {
    const int resource = bind_in_tree(storage, structure.fields[lengths].node, lengths);
    resources_.list[index].lengths = resource;
  }
  return index;
}

int Arguments::bind(const FieldHandle& field) {
  const std::shared_ptr<TreeStorage>& storage = field.tree();
  return bind_in_tree(storage, storage->structure().fields[field.index].node, field.index);
}

int resource_node_of(const NodeHandle& node) {
  const NodeInfo& info = node.tree()->node(node.index);
  return info.holds_blocks() ? info.field_holder : node.index;
}

int Arguments::bind(const NodeHandle& node) { return bind_in_tree(node.tree(), resource_node_of(node), -1); }

int Arguments::bind(const ArrayHandle& array, int member) {
  const std::shared_ptr<ArrayState>& state = array.shared();
  const int index = position_of(resources_.list,
                                [&](const Resource& known) { return known.array == state && known.member == member; });
  if (index < std::ssize(resources_.list)) return index;
  const ElementLayout layout = state->layout();
  const ResourceType type{
      .element = layout.members[member].type,
      .axes = static_cast<int>(state->extents().size()),
      .first_of_array = position_of(resources_.list, [&](const Resource& known) { return known.array == state; }),
      .stride = static_cast<int>(state->stride()),
      .element_bytes = layout.bytes,
      .member_offset = layout.members[member].offset};
  return add_resource({type, false, state, member}, *state->context());
}

int Arguments::add_message(Message message) {
  message.options = &context_->options();
  resources_.messages.push_back(std::move(message));
  return static_cast<int>(resources_.messages.size()) - 1;
}

int Arguments::bind(const std::shared_ptr<EntryLog>& log) {
  if (!log) fail("{} uses an empty MatrixBuilder handle", describe());
  const int index = position_of(resources_.list, [&](const Resource& known) { return known.log == log; });
  if (index < std::ssize(resources_.list)) return index;
  return add_resource({{ResourceType::Kind::entries, log->element(), 2}, /*written=*/true, nullptr, 0, log},
                      *log->context());
}

std::string Arguments::describe(int location) const {
  if (location < 0) return fmt::format("kernel '{}'", *kernel_);
  return fmt::format("{} ({})", describe(), describe_source(locations_[location]));
}

}  // namespace lacuna::detail
