#include "codegen/passes/promote_steps.hpp"

#include "codegen/passes/checked_operation.hpp"
#include "runtime/values/evaluate.hpp"

namespace lacuna::detail::passes {

using namespace ir;

void StepPromoter::promote(const Record& record, VariableTable::Variables operands) {
  const Type type = to_type(record.type);
  const Attributes attributes{.immediate = record.flag, .resource = record.target};
  switch (record.step) {
    case Record::Step::zero: return variables_.define({builder_.constant(type, 0)});
    case Record::Step::number: return variables_.define({number(type, next_number_++)});
    case Record::Step::copy: return variables_.define_copy(operands[0]);
    case Record::Step::assign: return variables_.assign(operands[0], operands[1]);
    case Record::Step::operation: return variables_.define_result(record.op, type, operands);
    case Record::Step::extent: return variables_.define({builder_.pure(Op::extent, Type::i32, {}, attributes)});
    case Record::Step::load: return load(record.target, variables_.values(operands));
    case Record::Step::conversion: return convert(type, variables_.value(operands[0]));
    case Record::Step::effect: return effect({record.op, variables_.values(operands), attributes});
    default: return write(record, variables_.values(operands));
  }
}

Value StepPromoter::number(Type type, int index) {
  return !constants_[index] ? builder_.pure(Op::parameter, type, {}, {.immediate = index})
                            : builder_.constant(type, *constants_[index]);
}

void StepPromoter::load(int resource, const Values& coordinates) {
  const ElementType element = signature_[resource].element;
  sites_[variables_.size()] = {resource, coordinates};
  const std::vector<Type> types(element.components, to_type(element.scalar));
  variables_.define(builder_.add({Op::load, coordinates, {.resource = resource}}, types));
}

void StepPromoter::write(const Record& record, Values terms) {
  variables_.require_in_scope(record.target);
  const Site& site = sites_.at(record.target);
  const Op op = record.step == Record::Step::store   ? Op::store
                : record.step == Record::Step::fetch ? Op::fetch
                                                     : Op::atomic;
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

std::vector<Type> StepPromoter::result_types(const Instruction& effect) const {
  switch (effect.op) {
    case Op::is_active: return {Type::boolean};
    case Op::claim: return {Type::i32};
    case Op::fetch: return {builder_.type(effect.operands.back())};
    default: return {};
  }
}

void StepPromoter::effect(const Instruction& instruction) {
  const int resource = instruction.attributes.resource;
  const std::vector<Type> types = result_types(instruction);
  const auto run = [&] { return builder_.add(instruction, types); };
  const bool changes_tree =
      is_access(instruction.op) && instruction.op != Op::is_active && signature_[resource].is_in_tree();
  const Value failed = variables_.value(Record::failed_conversion);
  if (!changes_tree || !signature_.node(resource).unbounded || builder_.constant_of(failed))
    return variables_.define(run());
  const auto skip = [&] {
    if (types.empty()) return Values{};
    return Values{builder_.constant(types[0], instruction.op == Op::claim ? signature_.capacity(resource) : 0)};
  };
  variables_.define(builder_.if_(failed, skip, run));
}

void StepPromoter::convert(Type type, Value operand) {
  const auto [result, fits] = checked_conversion(builder_, type, operand);
  const Value failed_before = variables_.value(Record::failed_conversion);
  variables_.set(Record::failed_conversion,
                 builder_.compute(Op::bit_or, {failed_before, builder_.compute(Op::bit_not, {fits})}));
  variables_.define({result});
}

}  // namespace lacuna::detail::passes
