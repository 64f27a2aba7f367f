#include "codegen/trace/trace.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace lacuna::detail {
namespace {

static_assert(std::has_unique_object_representations_v<Record>, "records are hashed as bytes");

/// The position of the first item that matches, or the number of items.
template <class Items, class Predicate>
int position_of(const Items& items, Predicate matches) {
  return static_cast<int>(std::ranges::find_if(items, matches) - items.begin());
}

}  // namespace

void Trace::begin(ContextState& context, const std::string& kernel, std::uint32_t identity) {
  context_ = &context;
  kernel_ = &kernel;
  identity_ = identity;
  variable_count_ = 0;
  records_.clear();
  operands_.clear();
  signature_.clear();
  numbers_.clear();
  locations_.clear();
  open_constructs_.clear();
  loads_.clear();
}

void Trace::seal() {
  if (!is_at_top_level()) fail("{}: an exception left a branch or loop and was caught inside the kernel", describe());
  for (const ir::Resource& resource : resources_.list) {
    signature_.insert(signature_.end(), {static_cast<int>(resource.element.scalar), resource.element.components,
                                         resource.axes, resource.tree, resource.field});
  }
  for (const auto& tree : resources_.trees) {
    const std::vector<std::int32_t>& structure = tree->structure().signature;
    signature_.insert(signature_.end(), structure.begin(), structure.end());
  }
}

void Trace::release() {
  resources_.list.clear();
  resources_.trees.clear();
}

void Trace::require_own(Variable variable) const {
  if (variable.trace == identity_ && variable.number < variable_count_) return;
  fail("{} uses a traced value that another launch made; pass values between launches in a Scalar", describe());
}

Variable Trace::add(Record record, Variables operands, int results) {
  for (const Variable operand : operands) {
    require_own(operand);
    operands_.push_back(operand.number);
  }
  record.operand_count = static_cast<std::uint32_t>(operands.size());
  records_.push_back(record);
  if (record.step == Record::Step::load) loads_.push_back({variable_count_, record.target});
  if (record.step == Record::Step::append) resources_.list[record.target].written = true;
  return {identity_, std::exchange(variable_count_, variable_count_ + results)};
}

Variable Trace::add_number(ScalarType type, ir::Word word, NumberKind kind) {
  numbers_.push_back(word);
  return add({.step = Record::Step::number, .type = type, .flag = static_cast<std::uint8_t>(kind)}, {}, 1);
}

Variable Trace::open(Record record, Variables operands, int results, std::source_location where, bool continued) {
  const Variable first = add(record, operands, results);
  locations_.push_back(where);
  open_constructs_.push_back(continued);
  return first;
}

void Trace::close() {
  for (bool more = true; more; open_constructs_.pop_back()) {
    add({.step = Record::Step::end}, {}, 0);
    more = open_constructs_.back();
  }
}

int Trace::add_resource(ir::Resource resource, const ContextState& owner) {
  const int index = static_cast<int>(resources_.list.size());
  resources_.list.push_back(std::move(resource));
  if (&owner == context_) return index;
  const std::string stranger = resources_.describe(index);
  resources_.list.pop_back();
  fail("{} and {} belong to different contexts; create them with the same one", describe(), stranger);
}

int Trace::bind(const FieldHandle& field) {
  const std::shared_ptr<TreeStorage>& storage = field.tree();
  const int tree = position_of(resources_.trees, [&](const auto& known) { return known == storage; });
  if (tree == std::ssize(resources_.trees)) resources_.trees.push_back(storage);
  const int index =
      position_of(resources_.list, [&](auto& known) { return known.tree == tree && known.field == field.index; });
  if (index < std::ssize(resources_.list)) return index;
  const Structure& structure = storage->structure();
  return add_resource(
      {.element = structure.fields[field.index].element, .axes = structure.axes, .tree = tree, .field = field.index},
      *storage->context());
}

int Trace::bind(const ArrayHandle& array) {
  const std::shared_ptr<ArrayState>& state = array.shared();
  const int index = position_of(resources_.list, [&](const ir::Resource& known) { return known.array == state; });
  if (index < std::ssize(resources_.list)) return index;
  return add_resource({.element = state->element(), .axes = static_cast<int>(state->extents().size()), .array = state},
                      *state->context());
}

int Trace::bind(const std::shared_ptr<EntryLog>& log) {
  if (!log) fail("{} uses an empty MatrixBuilder handle", describe());
  const int index = position_of(resources_.list, [&](const ir::Resource& known) { return known.log == log; });
  if (index < std::ssize(resources_.list)) return index;
  return add_resource({.element = log->element(), .axes = 2, .log = log}, *log->context());
}

void Trace::mark_written(Variable place) {
  require_own(place);
  const auto load = std::ranges::lower_bound(loads_, place.number, {}, &Load::variable);
  resources_.list[load->resource].written = true;
}

std::string Trace::describe(int location) const {
  if (location < 0) return fmt::format("kernel '{}'", *kernel_);
  const std::string_view path = locations_[location].file_name();
  return fmt::format("kernel '{}' ({}:{})", *kernel_, path.substr(path.rfind('/') + 1), locations_[location].line());
}

}  // namespace lacuna::detail
