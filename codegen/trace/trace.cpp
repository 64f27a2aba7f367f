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

HandleWatch::Runs how_often(Record::Step construct) {
  switch (construct) {
    case Record::Step::if_: return HandleWatch::Runs::at_most_once;
    case Record::Step::while_:
    case Record::Step::for_:
    case Record::Step::parallel_for:
    case Record::Step::for_each: return HandleWatch::Runs::any_number_of_times;
    default: return HandleWatch::Runs::once;
  }
}

}  // namespace

void Trace::begin(ContextState& context, const std::string& kernel, std::uint32_t identity) {
  context_ = &context;
  kernel_ = &kernel;
  identity_ = identity;
  variable_count_ = Record::failed_conversion + 1;
  records_.clear();
  operands_.clear();
  first_results_.clear();
  numbers_.clear();
  locations_.clear();
  open_constructs_.clear();
  loads_.clear();
  resources_.messages.clear();
  handles_.reset();
  memory_.reset();
}

void Trace::seal() {
  if (!is_at_top_level()) fail("{}: an exception left a branch or loop and was caught inside the kernel", describe());
  if (const std::optional<int> location = handles_.refusal()) {
    fail(
        "{}: this loop or branch swaps or assigns a handle from outside it, such as an Array or a Field, which would "
        "happen once while tracing and not each time the body runs; use a native `for` or `if`, swap back before the "
        "body ends (two steps an iteration), or make the accesses in each branch",
        describe(*location));
  }
  signature_.clear();
  for (const ir::Resource& resource : resources_.list) {
    signature_.insert(signature_.end(), {static_cast<int>(resource.element.scalar), resource.element.components,
                                         resource.axes, resource.tree, resource.node, resource.field,
                                         resource.array ? static_cast<int>(resource.array->stride()) : 0,
                                         resource.array ? resource.member_offset() : 0});
  }
  for (const auto& tree : resources_.trees) {
    const std::vector<std::int32_t>& structure = tree->structure().signature;
    signature_.insert(signature_.end(), structure.begin(), structure.end());
  }
}

Trace Trace::outline() const {
  Trace result;
  result.context_ = context_;
  result.kernel_ = kernel_;
  result.saved_rows_ = saved_rows_;
  result.numbers_ = numbers_;
  result.locations_ = locations_;
  result.resources_ = resources_;
  return result;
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
  first_results_.push_back(variable_count_);
  if (record.step == Record::Step::load) loads_.push_back({variable_count_, record.target});
  return {identity_, std::exchange(variable_count_, variable_count_ + results)};
}

Variable Trace::add_number(ScalarType type, ir::Word word, NumberKind kind) {
  numbers_.push_back(word);
  return add({.step = Record::Step::number, .type = type, .flag = static_cast<std::uint8_t>(kind)}, {}, 1);
}

Variable Trace::open(Record record, Variables operands, int results, std::source_location where, Construct construct) {
  const Variable first = add(record, operands, results);
  handles_.open(how_often(record.step), static_cast<int>(locations_.size()));
  locations_.push_back(where);
  open_constructs_.push_back(construct);
  return first;
}

Variable Trace::divide(Record::Step marker, Variables operands, int results) {
  close_guards();
  if (marker == Record::Step::else_) handles_.switch_sides();
  if (marker == Record::Step::while_condition) {
    handles_.open(HandleWatch::Runs::at_most_once, handles_.innermost_location());
    ++open_constructs_.back().watched_regions;
  }
  return add({.step = marker}, operands, results);
}

void Trace::close() {
  close_guards();
  const bool held_jump = open_constructs_.back().holds_jump;
  for (bool more = true; more; close_innermost()) more = open_constructs_.back().continued;
  if (held_jump) open_guard();
}

void Trace::jump(Jump jump) {
  const auto is_loop = [](const Construct& construct) { return construct.stopped || construct.skipping; };
  const auto loop = std::find_if(open_constructs_.rbegin(), open_constructs_.rend(), is_loop);
  if (loop == open_constructs_.rend() || !loop->skipping)
    fail("{}: break_ or continue_ is not in the body of a loop", describe());
  if (jump == Jump::break_ && !loop->stopped) {
    fail("{}: break_ cannot leave a parallel loop, whose iterations have no order; use continue_", describe());
  }
  const Variable yes = add_number(ScalarType::boolean, 1, NumberKind::constant);
  add({.step = Record::Step::assign}, std::array{*loop->skipping, yes}, 0);
  if (jump == Jump::break_) add({.step = Record::Step::assign}, std::array{*loop->stopped, yes}, 0);
  std::for_each(open_constructs_.rbegin(), loop, [](Construct& inner) { inner.holds_jump = true; });
  open_guard();
}

void Trace::open_guard() {
  const auto has_flag = [](const Construct& construct) { return construct.skipping.has_value(); };
  const Variable skipping = *std::find_if(open_constructs_.rbegin(), open_constructs_.rend(), has_flag)->skipping;
  const Variable running = add({.step = Record::Step::operation, .op = Op::bit_not}, {&skipping, 1}, 1);
  open({.step = Record::Step::if_}, {&running, 1}, 0, locations_.back(), {.is_guard = true});
}

void Trace::close_guards() {
  while (open_constructs_.back().is_guard) close_innermost();
}

void Trace::close_innermost() {
  add({.step = Record::Step::end}, {}, 0);
  for (int region = 0; region < open_constructs_.back().watched_regions; ++region) handles_.close();
  open_constructs_.pop_back();
}

int Trace::add_resource(ir::Resource resource, const ContextState& owner) {
  const int index = static_cast<int>(resources_.list.size());
  resources_.list.push_back(std::move(resource));
  if (&owner == context_) return index;
  const std::string stranger = resources_.describe(index);
  resources_.list.pop_back();
  fail("{} and {} belong to different contexts; create them with the same one", describe(), stranger);
}

int Trace::bind_in_tree(const std::shared_ptr<TreeStorage>& storage, int node, int field) {
  const int tree = position_of(resources_.trees, [&](const auto& known) { return known == storage; });
  if (tree == std::ssize(resources_.trees)) resources_.trees.push_back(storage);
  const int index = position_of(resources_.list, [&](const ir::Resource& known) {
    return known.tree == tree && known.node == node && known.field == field;
  });
  if (index < std::ssize(resources_.list)) return index;

  const Structure& structure = storage->structure();
  const ElementType element = field >= 0 ? structure.fields[field].element : ElementType{ScalarType::boolean, 0};
  add_resource({.element = element, .axes = structure.axes, .tree = tree, .node = node, .field = field},
               *storage->context());
  if (const int lengths = structure.nodes[node].lengths; lengths >= 0) {
    const int resource = bind_in_tree(storage, structure.fields[lengths].node, lengths);
    resources_.list[index].lengths = resource;
  }
  return index;
}

int Trace::bind(const FieldHandle& field) {
  const std::shared_ptr<TreeStorage>& storage = field.tree();
  return bind_in_tree(storage, storage->structure().fields[field.index].node, field.index);
}

int Trace::bind(const NodeHandle& node) {
  const NodeInfo& info = node.tree()->node(node.index);
  return bind_in_tree(node.tree(), info.holds_blocks() ? info.field_holder : node.index, -1);
}

int Trace::bind(const ArrayHandle& array, int member) {
  const std::shared_ptr<ArrayState>& state = array.shared();
  const int index = position_of(
      resources_.list, [&](const ir::Resource& known) { return known.array == state && known.member == member; });
  if (index < std::ssize(resources_.list)) return index;
  const ElementType element = state->layout().members[member].type;
  return add_resource(
      {.element = element, .axes = static_cast<int>(state->extents().size()), .array = state, .member = member},
      *state->context());
}

int Trace::bind(ir::Message message) {
  message.options = &context_->options();
  resources_.messages.push_back(std::move(message));
  return static_cast<int>(resources_.messages.size()) - 1;
}

int Trace::bind(const std::shared_ptr<EntryLog>& log) {
  if (!log) fail("{} uses an empty MatrixBuilder handle", describe());
  const int index = position_of(resources_.list, [&](const ir::Resource& known) { return known.log == log; });
  if (index < std::ssize(resources_.list)) return index;
  return add_resource({.element = log->element(), .axes = 2, .written = true, .log = log}, *log->context());
}

void Trace::mark_written(Variable place) {
  require_own(place);
  const auto load = std::ranges::lower_bound(loads_, place.number, {}, &Load::variable);
  mark_written(load->resource);
}

void Trace::renumber_resources(const Trace& recorded, std::span<const int> positions) {
  for (std::size_t index = 0; index < records_.size(); ++index) {
    const Record& record = recorded.records_[index];
    if (record.targets_resource()) records_[index].target = positions[record.target];
  }
}

std::string Trace::describe(int location) const {
  if (location < 0) return fmt::format("{}{}'", description_start, *kernel_);
  return fmt::format("{} ({})", describe(), describe_source(locations_[location]));
}

std::string describe_source(std::source_location where) {
  const std::string_view path = where.file_name();
  return fmt::format("{}:{}", path.substr(path.rfind('/') + 1), where.line());
}

}  // namespace lacuna::detail
