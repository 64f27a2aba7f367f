#include "numerics/expressions/fusion.hpp"

#include <map>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "tape/for_numerics.hpp"

namespace lacuna::detail::expressions {
namespace {

/// Traces one element of some terms. A subexpression that they share is traced only once.
class Reader {
 public:
  Reader(Variables index, bool broadcasts) : index_(index), broadcasts_(broadcasts) {}

  Components read(const Term& term) {
    if (const auto known = values_.find(&term); known != values_.end()) return known->second;
    std::vector<Components> operands;
    operands.reserve(term.operands.size());
    for (const auto& operand : term.operands) operands.push_back(read(*operand));
    Components index(index_.begin(), index_.end());
    if (term.is_single && (broadcasts_ || term.axes != std::ssize(index))) {
      index.assign(term.axes, variable_as<int>(0));
    }
    return values_[&term] = term.array ? read_array(term, index) : term.formula(index, operands);
  }

 private:
  Components read_array(const Term& leaf, Variables index) {
    const std::pair key(leaf.array.get(), leaf.pinned ? leaf.pinned->data : leaf.array->data());
    if (const auto known = loads_.find(key); known != loads_.end()) return known->second;
    return loads_[key] = load(ArrayHandle(source_of(leaf)), index);
  }

  /// A derivative needs the array itself and not a view. PendingArrays ensures that the array still has the pinned
  /// version.
  static std::shared_ptr<ArrayState> source_of(const Term& leaf) {
    if (!leaf.pinned) return leaf.array;
    if (active_differentiation() == nullptr) return leaf.array->view(*leaf.pinned);
    if (leaf.array->data() == leaf.pinned->data) return leaf.array;
    fail("{} changed unseen by what is differentiating an expression of it; write it on the same thread",
         leaf.array->describe());
  }

  Variables index_;
  bool broadcasts_;
  std::map<const Term*, Components> values_;
  std::map<std::pair<const ArrayState*, const std::byte*>, Components> loads_;
};

std::shared_ptr<const Term> term_of(const ArrayHandle& handle, bool pins) {
  const auto pending = std::static_pointer_cast<const Expression>(handle.unevaluated()->pending());
  if (pending && pending->is_in_current_scope()) return pending->term();
  const std::shared_ptr<ArrayState>& array = handle.shared();
  Term leaf{.axes = static_cast<int>(array->extents().size()), .is_single = array->size() == 1, .array = array};
  if (pins) {
    leaf.pinned = array->place();
    if (const auto scope = pending_arrays()) scope->note_read(*array);
  }
  return std::make_shared<const Term>(std::move(leaf));
}

}  // namespace

Operands::Operands(const char* operation, std::span<const ArrayHandle> arrays, Reading reading) {
  require_host(fmt::format("'{}' on whole arrays", operation));
  fit(operation, arrays);
  const auto is_borrowed = [](const ArrayHandle& array) { return array.unevaluated()->is_borrowed(); };
  can_wait_ = reading == Reading::later && std::ranges::none_of(arrays, is_borrowed);
  for (const ArrayHandle& array : arrays) {
    terms_.push_back(term_of(array, can_wait_));
    is_differentiable_ = is_differentiable_ || array.unevaluated()->has_tangent();
  }
}

/// The extents come from an array that does not have exactly one element, or else from the array with the most axes.
void Operands::fit(const char* operation, std::span<const ArrayHandle> arrays) {
  const auto rank = [](const ArrayHandle& array) {
    return std::pair(array.unevaluated()->size() != 1, array.unevaluated()->extents().size());
  };
  const ArrayState& widest = *std::ranges::max_element(arrays, {}, rank)->unevaluated();
  context_ = widest.context();
  extents_.assign(widest.extents().begin(), widest.extents().end());
  size_ = widest.size();
  for (const ArrayHandle& handle : arrays) {
    const ArrayState& array = *handle.unevaluated();
    if (array.context() != context_)
      require_same_context(*context_, *array.context(), fmt::format("the operands of '{}'", operation));
    if (array.size() == 1 ? array.extents().size() <= extents_.size() : std::ranges::equal(array.extents(), extents_))
      continue;
    fail("the operands of '{}' do not match: {} and {}", operation, widest.describe(), array.describe());
  }
}

std::vector<Components> Operands::read(Variables index) const {
  Reader reader(index, size_ != 1);
  std::vector<Components> elements;
  elements.reserve(terms_.size());
  for (const auto& term : terms_) elements.push_back(reader.read(*term));
  return elements;
}

void prepare_to_write(const ArrayHandle& array) {
  const ArrayState& state = array.get();
  if (const auto scope = pending_arrays()) scope->before_write(state);
}

void launch(const std::shared_ptr<ContextState>& context, const std::string& name, const std::function<void()>& body) {
  Launch recording(context, name);
  body();
  recording.run();
}

void store_term(const Term& term, const ArrayHandle& target, const std::string& name) {
  const ArrayState& array = target.get();
  launch(array.context(), name, [&] {
    for_each_index(array.extents(),
                   [&](Variables index) { store(target, index, Reader(index, array.size() != 1).read(term)); });
  });
}

void for_each_index(std::span<const int> extents, const std::function<void(Variables index)>& body, bool independent) {
  if (extents.empty()) return body({});
  Components bounds(extents.size(), variable_as<int>(0));
  for (const int extent : extents) bounds.push_back(variable_as<int>(number_argument<int>(extent)));
  const Variable first = begin_parallel_for(bounds, independent, std::source_location::current());
  Components index(extents.size());
  for (int axis = 0; axis < std::ssize(index); ++axis) index[axis] = first + axis;
  body(index);
  record_end();
}

Components load(const ArrayHandle& array, Variables index) {
  Components components;
  for (int number = 0; const Member& member : array.get().layout().members) {
    const Variable first = record_load(array, index, number++);
    for (int component = 0; component < member.type.components; ++component) components.push_back(first + component);
  }
  return components;
}

void store(const ArrayHandle& array, Variables index, Variables components) {
  for (int number = 0; const Member& member : array.get().layout().members) {
    record_store(record_load(array, index, number++), components.first(member.type.components));
    components = components.subspan(member.type.components);
  }
}

Components zeros_like(ElementLayout element) {
  Components components;
  for (const Member& member : element.members) {
    for (int component = 0; component < member.type.components; ++component)
      components.push_back(record_zero(member.type.scalar));
  }
  return components;
}

}  // namespace lacuna::detail::expressions
