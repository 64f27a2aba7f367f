#include "numerics/expressions/fusion.hpp"

#include <map>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "numerics/expressions/field_leaf.hpp"
#include "tape/for_numerics.hpp"

namespace lacuna::detail::expressions {
namespace {

/// Traces one element of some terms. A subexpression that they share is traced only once.
class Reader {
 public:
  /// `extents` are those of the loop. A loop over cells has none.
  Reader(Variables index, std::span<const int> extents) : index_(index), extents_(extents) {}

  Components read(const Term& term) {
    if (const auto known = values_.find(&term); known != values_.end()) return known->second;
    std::vector<Components> operands;
    operands.reserve(term.operands.size());
    for (const auto& operand : term.operands) operands.push_back(read(*operand));
    if (term.field) return values_[&term] = term.field->load(index_);
    const Components index = broadcast_index(term);
    return values_[&term] = term.array ? read_array(term, index) : term.formula(index, operands);
  }

 private:
  /// The term has the loop's last axes.
  [[nodiscard]] Components broadcast_index(const Term& term) const {
    const std::size_t axes = term.extents.size();
    Components index(index_.last(axes).begin(), index_.last(axes).end());
    for (std::size_t axis = 0; axis < axes; ++axis) {
      if (term.extents[axis] != extents_.last(axes)[axis]) index[axis] = variable_as<int>(0);
    }
    return index;
  }

  Components read_array(const Term& leaf, Variables index) {
    const std::tuple key(leaf.array.get(), leaf.pinned ? leaf.pinned->data : leaf.array->data(), leaf.view.get());
    if (const auto known = loads_.find(key); known != loads_.end()) return known->second;
    return loads_[key] = load({source_of(leaf), leaf.view}, index, Indexing::inside);
  }

  /// A derivative needs the array itself and not another with its data. PendingArrays ensures that the array still has
  /// the pinned version.
  static std::shared_ptr<ArrayState> source_of(const Term& leaf) {
    if (!leaf.pinned) return leaf.array;
    if (active_differentiation() == nullptr) return leaf.array->view(*leaf.pinned);
    if (leaf.array->data() == leaf.pinned->data) return leaf.array;
    fail("{} changed unseen by what is differentiating an expression of it; write it on the same thread",
         leaf.array->describe());
  }

  Variables index_;
  std::span<const int> extents_;
  std::map<const Term*, Components> values_;
  std::map<std::tuple<const ArrayState*, const std::byte*, const ArrayView*>, Components> loads_;
};

/// While an array is pinned, a write to any part of it copies all of it. So a small view of a large array is copied
/// instead, or else filling a table row by row would take quadratic time.
bool is_cheaper_to_copy(const ArrayHandle& view) {
  constexpr std::int64_t large_size = 1 << 16;
  constexpr int small_share = 8;
  const std::int64_t size_of_base = view.owner()->size();
  return size_of_base >= large_size && view.size() < size_of_base / small_share;
}

std::shared_ptr<const Term> term_of(const ArrayHandle& handle, bool pins) {
  const ArrayHandle base = handle.base();
  if (!handle.is_view()) {
    const auto pending = std::static_pointer_cast<const Expression>(handle.unevaluated()->pending());
    if (pending && pending->is_in_current_scope()) return pending->term();
  } else if (pins && is_cheaper_to_copy(handle)) {
    return term_of(handle.clone(), pins);
  }
  const std::shared_ptr<ArrayState>& array = base.shared();
  Term leaf{.extents = {handle.extents().begin(), handle.extents().end()},
            .is_differentiable = array->has_tangent() && handle.layout().has_floats(),
            .array = array,
            .view = handle.view()};
  if (pins) {
    leaf.pinned = array->place();
    if (const auto scope = pending_arrays()) scope->note_read(*array);
  }
  return std::make_shared<const Term>(std::move(leaf));
}

Variable place_of(const ArrayHandle& array, Variables index, int member, Indexing indexing) {
  return indexing == Indexing::inside ? record_load_inside(array, index, member) : record_load(array, index, member);
}

}  // namespace

Operands::Operands(const char* operation, std::span<const ArrayHandle> arrays, Reading reading) {
  require_host(fmt::format("'{}' on whole arrays", operation));
  fit(operation, arrays);
  const auto is_borrowed = [](const ArrayHandle& array) { return array.owner()->is_borrowed(); };
  can_wait_ = reading == Reading::later && std::ranges::none_of(arrays, is_borrowed);
  for (const ArrayHandle& array : arrays) {
    terms_.push_back(term_of(array, can_wait_));
    is_differentiable_ = is_differentiable_ || terms_.back()->is_differentiable;
  }
}

/// NumPy's rule: the last axes are aligned, and an extent of 1, or a missing axis, stretches to match the others.
void Operands::fit(const char* operation, std::span<const ArrayHandle> arrays) {
  context_ = arrays.front().owner()->context();
  std::array<const ArrayHandle*, max_axes> setters{};  // of each extent, from the last
  for (const ArrayHandle& array : arrays) {
    if (array.owner()->context() != context_)
      require_same_context(*context_, *array.owner()->context(), fmt::format("the operands of '{}'", operation));
    const std::span<const int> own = array.extents();
    if (own.size() > extents_.size()) extents_.insert(extents_.begin(), own.size() - extents_.size(), 1);
    for (int back = 0; back < std::ssize(own); ++back) {
      const int extent = own.rbegin()[back];
      int& common = extents_.rbegin()[back];
      if (extent == 1 || extent == common) continue;
      if (common != 1)
        fail("the operands of '{}' do not match: {} and {}", operation, setters[back]->describe(), array.describe());
      common = extent;
      setters[back] = &array;
    }
  }
}

std::int64_t Operands::size() const {
  std::int64_t count = 1;
  for (const int extent : extents_) count = saturating_product(count, extent);
  return count;
}

std::vector<Components> Operands::read(Variables index) const {
  Reader reader(index, extents_);
  std::vector<Components> elements;
  elements.reserve(terms_.size());
  for (const auto& term : terms_) elements.push_back(reader.read(*term));
  return elements;
}

Components read_cell(const Term& term, Variables cell) { return Reader(cell, {}).read(term); }

void prepare_to_write(const ArrayHandle& array) {
  const ArrayState& state = array.base().get();
  if (const auto scope = pending_arrays()) scope->before_write(state);
}

void launch(const std::shared_ptr<ContextState>& context, const std::string& name, const std::function<void()>& body) {
  Launch recording(context, name);
  body();
  recording.run();
}

void store_term(const Term& term, const ArrayHandle& target, const std::string& name) {
  const auto store_element = [&](Variables index) {
    store(target, index, Reader(index, target.extents()).read(term), Indexing::inside);
  };
  launch(target.owner()->context(), name,
         [&] { for_each_index(target.extents(), store_element, /*independent=*/target.is_view()); });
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

Components load(const ArrayHandle& array, Variables index, Indexing indexing) {
  Components components;
  for (int number = 0; const Member& member : array.layout().members) {
    const Variable first = place_of(array, index, number++, indexing);
    for (int component = 0; component < member.type.components; ++component) components.push_back(first + component);
  }
  return components;
}

void store(const ArrayHandle& array, Variables index, Variables components, Indexing indexing) {
  for (int number = 0; const Member& member : array.layout().members) {
    record_store(place_of(array, index, number++, indexing), components.first(member.type.components));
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
