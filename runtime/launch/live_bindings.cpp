#include "runtime/launch/live_bindings.hpp"

#include <cstring>

#include "core/entry_batch.hpp"
#include "core/fail.hpp"
#include "runtime/launch/launch_distribution.hpp"

namespace lacuna::detail {

bool LiveBindings::has_gradient(int resource) const {
  if (resource >= std::ssize(gradients_)) return false;
  const ElementType element = resources()[resource].element;
  return (gradients_[resource].array || gradients_[resource].tree) &&
         (is_float(element.scalar) || element.components == 0);
}

bool LiveBindings::has_tangent(int resource) const {
  const Resource& primal = resources()[resource];
  if (!is_float(primal.element.scalar)) return false;
  if (primal.log) return primal.log->batch()->token()->has_tangent();
  return primal.array ? primal.array->has_tangent() : primal.field >= 0 && resources().field(resource).tangent >= 0;
}

int LiveBindings::add(const Binding& binding) {
  const auto count = std::ssize(resources().list);
  const int resource = [&] {
    switch (binding.kind) {
      case Binding::Kind::gradient: return bind_like(binding.of, gradients_[binding.of]);
      case Binding::Kind::tangent: {
        const Resource primal = resources()[binding.of];
        if (primal.log) return arguments_.bind(primal.log->batch()->tangents(*primal.log));
        if (primal.array) return bind_like(binding.of, {primal.array->tangent()});
        return bind_like(binding.of, {{}, resources().trees[primal.tree], resources().field(binding.of).tangent});
      }
      case Binding::Kind::shadow: return add_shadow(binding);
      case Binding::Kind::race_stamps: return race_notes_.bind_stamps(binding.of, binding.subject, binding.loops);
      case Binding::Kind::race_marks: return race_notes_.bind_marks(binding.of);
      case Binding::Kind::entry_gradients:
        return arguments_.bind(
            ArrayHandle(resources()[binding.of].log->batch()->gradient()[static_cast<int>(binding.part)]));
      default: {
        const Member member{binding.element};
        const ArrayOptions options{.name = "a local", .differentiable = is_float(binding.element.scalar)};
        const auto scalar = std::make_shared<ArrayState>(arguments_.context().shared_from_this(),
                                                         ElementLayout{binding.element.bytes(), {&member, 1}},
                                                         std::span<const int>(), options, Contents::zeros);
        scalar->make_internal();
        return arguments_.bind(ArrayHandle(scalar));
      }
    }
  }();
  if (resource >= count) added_.push_back(binding);
  if (signature_) *signature_ = arguments_.signature();
  return resource;
}

/// If the resource is a field, it may be any member of a struct, and not only the first.
int LiveBindings::bind_like(int resource, const Datum& datum) {
  const Resource primal = resources()[resource];
  if (datum.array) return arguments_.bind(ArrayHandle(datum.array), primal.member);
  return arguments_.bind_in_tree(datum.tree, primal.node, datum.field);
}

int LiveBindings::add_shadow(const Binding& binding) {
  const bool is_of_distributed =
      resources()[binding.of].is_in_tree() && resources().tree(binding.of).distribution() != nullptr;
  if (is_of_distributed && is_float(binding.element.scalar))
    fail("{} is distributed, and {}", resources().describe(binding.of), no_derivative_of_extrema);
  constexpr Cell blocks[] = {{64, 1, 1, 1}, {8, 8, 1, 1}, {4, 4, 4, 1}, {2, 2, 4, 4}};
  const int bytes = size_of(binding.element.scalar);
  std::vector<std::byte> background(binding.element.bytes());
  for (int offset = 0; offset < std::ssize(background); offset += bytes) {
    std::memcpy(&background[offset], &binding.background, bytes);
  }
  Structure structure{.axes = std::max(resources()[binding.of].axes, 1)};
  const int node =
      structure.add_node(structure.add_node(0, NodeKind::hash, {}), NodeKind::dense, blocks[structure.axes - 1]);
  const int field = structure.add_field(node, {.name = std::string(name_of_shadows),
                                               .element = binding.element,
                                               .constants = {background, background},
                                               .stride = bytes});
  structure.arrange();
  return arguments_.bind_in_tree(make_private_tree(std::move(structure), arguments_.context().shared_from_this())->tree,
                                 node, field);
}

LiveBindings::Stamps LiveBindings::stamps(int resource, Subject subject, int loops) {
  const int stamps = add({.kind = Binding::Kind::race_stamps, .of = resource, .loops = loops, .subject = subject});
  return {stamps, static_cast<int>(arguments_.numbers().size()) - 1};
}

LiveBindings::Marks LiveBindings::marks(int resource) {
  const int marks = add({Binding::Kind::race_marks, resource});
  return {marks, static_cast<int>(arguments_.numbers().size()) - 1};
}

void LiveBindings::encode(std::vector<std::int32_t>& key) const {
  constexpr std::size_t usual_words_a_resource = 32;
  key.reserve(key.size() + usual_words_a_resource * resources().list.size());
  arguments_.encode_signature(key);
  for (int index = 0; index < std::ssize(resources().list); ++index) {
    const Resource& resource = resources()[index];
    const Datum gradient = has_gradient(index) ? gradients_[index] : Datum{};
    const bool is_apart = gradient.tree && gradient.tree != resources().trees[resource.tree];
    const int tangent = resource.field >= 0 ? resources().field(index).tangent : -1;
    // The fields themselves tell whether a gradient or a tangent is among the kernel's own resources.
    key.insert(key.end(), {resource.field, has_gradient(index), gradient.field, is_apart, has_tangent(index), tangent});
  }
}

}  // namespace lacuna::detail
