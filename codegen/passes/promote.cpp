#include "codegen/passes/promote.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "codegen/ir/expression.hpp"
#include "codegen/passes/checked_operation.hpp"
#include "codegen/passes/reductions.hpp"
#include "core/fail.hpp"
#include "runtime/values/evaluate.hpp"

namespace lacuna::detail::passes {
namespace {

using namespace ir;
using Step = Record::Step;
using Operands = std::span<const std::uint32_t>;
using VariableSet = std::vector<std::uint32_t>;

bool opens_construct(Step step) {
  return step == Step::if_ || step == Step::while_ || step == Step::for_ || step == Step::parallel_for ||
         step == Step::for_each || step == Step::with_rule || step == Step::derivative ||
         step == Step::unguarded_derivative;
}

class Promoter {
 public:
  Promoter(const Records& records, const Constants& constants, const Signature& signature)
      : records_(records), constants_(constants), signature_(signature) {}

  Function run() {
    define({builder_.constant(Type::boolean, 0)});  // Record::failed_conversion
    promote_until_marker();
    return builder_.finish();
  }

 private:
  /// What a variable holds at this point. It holds neither once its scope has ended.
  struct State {
    Value value{};
    std::optional<Accumulation> accumulation{};
  };

  /// A place that a load found, for the stores that refer to it.
  struct Site {
    int resource;
    Values coordinates;
  };

  /// Promotes records up to and including the one that ends the current region, and returns that one's operands.
  std::pair<Step, Operands> promote_until_marker() {
    while (next_record_ < records_.list.size()) {
      const Record& record = records_.list[next_record_++];
      const Operands operands = std::span(records_.operands).subspan(next_operand_, record.operand_count);
      next_operand_ += record.operand_count;
      if (record.step == Step::end || record.step == Step::else_ || record.step == Step::while_condition ||
          record.step == Step::yield) {
        return {record.step, operands};
      }
      if (opens_construct(record.step)) {
        promote_construct(record, operands);
      } else {
        promote_step(record, operands);
      }
    }
    return {Step::end, {}};
  }

  void promote_step(const Record& record, Operands operands) {
    const Type type = to_type(record.type);
    switch (record.step) {
      case Step::zero: return define({builder_.constant(type, 0)});
      case Step::number: return define({number(type, next_number_++)});
      case Step::copy: return variables_.push_back(state(operands[0]));
      case Step::assign: return assign(operands[0], operands[1]);
      case Step::operation: return operation(record.op, type, operands);
      case Step::extent:
        return define(
            {builder_.pure(Op::extent, Type::i32, {}, {.immediate = record.flag, .resource = record.target})});
      case Step::load: return load(record.target, operands);
      case Step::conversion: return convert(type, value(operands[0]));
      case Step::effect:
        return effect({record.op, values(operands), {.immediate = record.flag, .resource = record.target}});
      default: return write(record, operands);
    }
  }

  Value number(Type type, int index) {
    return !constants_[index] ? builder_.pure(Op::parameter, type, {}, {.immediate = index})
                              : builder_.constant(type, *constants_[index]);
  }

  void load(int resource, Operands coordinates) {
    const ElementType element = signature_[resource].element;
    const Site& site = sites_[variables_.size()] = {resource, values(coordinates)};
    const std::vector<Type> types(element.components, to_type(element.scalar));
    define(builder_.add({Op::load, site.coordinates, {.resource = resource}}, types));
  }

  void write(const Record& record, Operands operands) {
    (void)state(record.target);
    const Site& site = sites_.at(record.target);
    const Op op = record.step == Step::store ? Op::store : record.step == Step::fetch ? Op::fetch : Op::atomic;
    Values terms = values(operands);
    for (const Value term : terms) check_divisor(builder_, record.op, term);
    const int component = record.flag - 1;
    if (component >= 0) {
      const Value term = terms[0];
      const Type type = builder_.type(term);
      terms.assign(signature_[site.resource].element.components,
                   is_reduction(record.op) ? builder_.constant(type, identity_of(record.op, type)) : term);
      terms[component] = term;
    }
    effect({op,
            joined(site.coordinates, terms),
            {.resource = site.resource, .combiner = record.op, .component = component}});
  }

  [[nodiscard]] std::vector<Type> result_types(const Instruction& effect) const {
    switch (effect.op) {
      case Op::is_active: return {Type::boolean};
      case Op::claim: return {Type::i32};
      case Op::fetch: return {builder_.type(effect.operands.back())};
      default: return {};
    }
  }

  void effect(const Instruction& instruction) {
    const Signature& signature = signature_;
    const int resource = instruction.attributes.resource;
    const std::vector<Type> types = result_types(instruction);
    const auto run = [&] { return builder_.add(instruction, types); };
    const bool changes_tree =
        is_access(instruction.op) && instruction.op != Op::is_active && signature[resource].is_in_tree();
    const Value failed = value(Record::failed_conversion);
    if (!changes_tree || !signature.node(resource).unbounded || builder_.constant_of(failed)) return define(run());
    const auto skip = [&] {
      if (types.empty()) return Values{};
      return Values{builder_.constant(types[0], instruction.op == Op::claim ? signature.capacity(resource) : 0)};
    };
    define(builder_.if_(failed, skip, run));
  }

  void convert(Type type, Value operand) {
    const auto [result, fits] = checked_conversion(builder_, type, operand);
    Value& failed = variables_[Record::failed_conversion].value;
    failed = builder_.compute(Op::bit_or, {failed, builder_.compute(Op::bit_not, {fits})});
    define({result});
  }

  void operation(Op op, Type type, Operands operands) {
    const auto found = std::ranges::find_if(operands, [&](auto each) { return state(each).accumulation.has_value(); });
    if (found == operands.end()) return define({checked_operation(builder_, op, type, values(operands))});
    const int position = static_cast<int>(found - operands.begin());
    const Value other = operands.size() == 2 ? value(operands[1 - position]) : Value{};
    std::optional<Accumulation> next = state(*found).accumulation->after(builder_, op, type, position, other);
    if (!next) refuse_reduction();
    variables_.push_back({.accumulation = std::move(next)});
  }

  void assign(std::uint32_t target, std::uint32_t source) {
    (void)state(target);
    const State from = state(source);
    if (!std::ranges::binary_search(reduced_, target)) {
      variables_[target] = from;
      return;
    }
    if (!from.accumulation || !reductions_.assign(builder_, *variables_[target].accumulation, *from.accumulation))
      refuse_reduction();
  }

  void promote_construct(const Record& record, Operands operands) {
    const int outer = std::exchange(location_, next_location_++);
    builder_.set_location(location_);
    const Values inputs = values(operands);
    VariableSet assigned = assigned_in_construct();
    if (record.step == Step::parallel_for || record.step == Step::for_each) {
      promote_parallel(record, inputs, std::move(assigned));
    } else if (record.step == Step::with_rule) {
      promote_with_rule(inputs, assigned);
    } else if (record.step == Step::derivative || record.step == Step::unguarded_derivative) {
      promote_derivative(record, inputs, assigned);
    } else {
      std::erase_if(assigned, [&](auto variable) { return std::ranges::binary_search(reduced_, variable); });
      const auto stop = std::ranges::find(assigned, operands.back());
      const std::optional<std::size_t> stopped =
          stop == assigned.end() ? std::nullopt : std::optional(stop - assigned.begin());
      const Values results = record.step == Step::if_    ? promote_if(inputs[0], assigned)
                             : record.step == Step::for_ ? promote_for(inputs[0], inputs[1], assigned, stopped)
                                                         : promote_while(assigned, stopped);
      set(assigned, results);
    }
    location_ = outer;
    builder_.set_location(outer);
  }

  /// The variables from before the construct that begins here which are assigned inside it, in order.
  [[nodiscard]] VariableSet assigned_in_construct() const {
    std::set<std::uint32_t> assigned;
    std::size_t operand = next_operand_;
    for (std::size_t index = next_record_, depth = 1; depth > 0; ++index) {
      const Record& record = records_.list[index];
      if (opens_construct(record.step)) ++depth;
      if (record.step == Step::end) --depth;
      if (record.step == Step::conversion) assigned.insert(Record::failed_conversion);
      if (record.step == Step::assign && records_.operands[operand] < variables_.size()) {
        assigned.insert(records_.operands[operand]);
      }
      operand += record.operand_count;
    }
    return {assigned.begin(), assigned.end()};
  }

  /// Promotes one region, which defines `counters` and starts with `carried` holding `entry`. Returns its yields.
  Values promote_region(const Values& counters, const VariableSet& carried, const Values& entry,
                        Step* marker = nullptr) {
    const std::size_t first_local = variables_.size();
    define(counters);
    set(carried, entry);
    outdate_accumulations();
    const auto [step, operands] = promote_until_marker();
    if (marker != nullptr) *marker = step;
    const Values yields = joined(values(carried), values(operands));
    std::fill(variables_.begin() + first_local, variables_.end(), State{});
    outdate_accumulations();
    return yields;
  }

  Values promote_if(Value condition, const VariableSet& carried) {
    const Values before = values(carried);
    Step marker{};
    return builder_.if_(
        condition, [&] { return promote_region({}, carried, before, &marker); },
        [&] { return marker == Step::else_ ? promote_region({}, carried, before) : before; });
  }

  /// `stopped` says which of the carried variables a `break_` sets, if the loop has one.
  Values promote_for(Value begin, Value end, const VariableSet& carried, std::optional<std::size_t> stopped) {
    const Values initial = joined({begin}, values(carried));
    const auto body = [&](const Values& arguments) {
      return promote_region({arguments[0]}, carried, {arguments.begin() + 1, arguments.end()});
    };
    if (!stopped) return builder_.for_(begin, end, values(carried), body);
    const auto test = [&](Values state) {
      state.push_back((Expression(builder_, state[0]) < end) & !Expression(builder_, state[1 + *stopped]));
      return state;
    };
    const auto step = [&](const Values& state) { return joined({Expression(builder_, state[0]) + 1}, body(state)); };
    const Values results = builder_.while_(initial, test, step);
    return {results.begin() + 1, results.end()};
  }

  Values promote_while(const VariableSet& carried, std::optional<std::size_t> stopped) {
    const auto body = [&](const Values& state) { return promote_region({}, carried, state); };
    const auto test = [&](const Values& state) {
      if (!stopped) return body(state);
      const auto leave = [&] { return joined(state, {{builder_.constant(Type::boolean, 0)}}); };
      return builder_.if_(state[*stopped], leave, [&] { return body(state); });
    };
    return builder_.while_(values(carried), test, body);
  }

  void promote_parallel(const Record& record, const Values& bounds, VariableSet assigned) {
    std::erase(assigned, Record::failed_conversion);
    const State failed_before = variables_[Record::failed_conversion];
    const Values before = values(assigned);
    for (const std::uint32_t variable : assigned) {
      variables_[variable] = {.accumulation = Accumulation{variable, builder_.type(value(variable))}};
    }
    reduced_ = std::move(assigned);

    const bool over_field = record.step == Step::for_each;
    const std::size_t axes = over_field ? signature_[record.target].axes : bounds.size() / 2;
    Instruction loop{over_field ? Op::for_each : Op::parallel_for,
                     bounds,
                     {.resource = record.target, .independent = record.flag != 0}};
    loop.regions.push_back(builder_.region(loop.op, std::vector(axes, Type::i32),
                                           [&](const Values& counters) { return promote_region(counters, {}, {}); }));
    set(std::exchange(reduced_, {}), before);
    variables_[Record::failed_conversion] = failed_before;

    const auto [targets, combiners] = std::exchange(reductions_, {});
    loop.attributes.reductions = combiners;
    const Values totals = builder_.add(std::move(loop), types(values(targets)));
    for (std::size_t index = 0; index < totals.size(); ++index) {
      variables_[targets[index]].value = builder_.compute(combiners[index], {value(targets[index]), totals[index]});
    }
  }

  /// Adds a region that takes values like these, and returns its yields. Throws UsageError if it has effects.
  Values add_pure_region(Instruction& owner, const Values& like, const VariableSet& assigned) {
    const State failed_before = variables_[Record::failed_conversion];
    const auto body = [&](const Values& arguments) { return promote_region(arguments, {}, {}); };
    const Region& region = owner.regions.emplace_back(builder_.region(owner.op, types(like), body));
    variables_[Record::failed_conversion] = failed_before;
    const auto writes = [](const Instruction& each) {
      return info(each.op).effect == Effect::writes && each.op != Op::check;
    };
    const auto is_the_users = [](std::uint32_t variable) { return variable != Record::failed_conversion; };
    if (!any_instruction(region, writes) && std::ranges::none_of(assigned, is_the_users)) return region.yields;
    if (owner.op != Op::with_rule)
      fail("{}: the lambda may change nothing outside itself", signature_.names->describe());
    fail("{}: the lambdas of custom_gradient may change nothing outside themselves",
         signature_.names->describe(location_));
  }

  void promote_with_rule(const Values& inputs, const VariableSet& assigned) {
    Instruction result{Op::with_rule, inputs};
    const Values outputs = add_pure_region(result, inputs, assigned);
    add_pure_region(result, joined(joined(inputs, outputs), outputs), assigned);
    add_pure_region(result, outputs, assigned);
    define(builder_.add(std::move(result), types(outputs)));
    promote_until_marker();
  }

  void promote_derivative(const Record& record, const Values& operands, const VariableSet& assigned) {
    Instruction result{record.op, operands, {.passive = record.step == Step::unguarded_derivative}};
    const Values inputs(operands.begin(), operands.begin() + record.flag);
    const Values outputs = add_pure_region(result, inputs, assigned);
    Values like = record.op == Op::gradient ? joined(outputs, inputs) : outputs;
    const std::size_t directions = record.op == Op::tangents ? operands.size() / inputs.size() - 1 : 0;
    for (std::size_t direction = 0; direction < directions; ++direction) like = joined(like, outputs);
    define(builder_.add(std::move(result), types(like)));
    promote_until_marker();
  }

  /// An accumulation that began in one region cannot be completed in another, which runs a different number of times.
  void outdate_accumulations() {
    for (const std::uint32_t variable : reduced_) ++variables_[variable].accumulation->version;
  }

  [[noreturn]] void refuse_reduction() const {
    fail(
        "{}: a parallel loop changes a Var from outside it, and not as a reduction; declare the Var inside the loop, "
        "or only combine into it with one of +=, min, max, && and || and read it after the loop",
        signature_.names->describe(location_));
  }

  [[nodiscard]] const State& state(std::uint32_t variable) const {
    const State& held = variables_[variable];
    if (held.value || held.accumulation) return held;
    fail("{}: a Var is used after the end of the branch or loop that made it; declare it before, and assign to it",
         signature_.names->describe(location_));
  }

  [[nodiscard]] Value value(std::uint32_t variable) const {
    if (state(variable).accumulation) refuse_reduction();
    return variables_[variable].value;
  }

  [[nodiscard]] Values values(Operands variables) const {
    Values result;
    for (const std::uint32_t variable : variables) result.push_back(value(variable));
    return result;
  }

  [[nodiscard]] std::vector<Type> types(const Values& of) const { return builder_.types_of(of); }

  void define(const Values& results) {
    for (const Value result : results) variables_.push_back({result});
  }

  void set(const VariableSet& variables, const Values& to) {
    for (std::size_t index = 0; index < variables.size(); ++index) variables_[variables[index]] = {to[index]};
  }

  const Records& records_;
  const Constants& constants_;
  const Signature& signature_;
  Builder builder_{Builder::Mode::literal};
  std::vector<State> variables_;
  std::map<std::size_t, Site> sites_;
  VariableSet reduced_;  // the outer variables that the current parallel loop assigns
  Reductions reductions_;
  std::size_t next_record_ = 0;
  std::size_t next_operand_ = 0;
  int next_number_ = 0;
  int next_location_ = 0;
  int location_ = -1;
};

}  // namespace

Function promote(const Records& records, const Constants& constants, const Signature& signature) {
  return Promoter(records, constants, signature).run();
}

}  // namespace lacuna::detail::passes
