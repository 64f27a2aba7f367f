// What the reductions of arrays and of fields share.
#pragma once

#include "numerics/expressions/fusion.hpp"

namespace lacuna::detail::expressions {

/// An array for a kernel to fill.
inline ArrayHandle new_totals(const std::shared_ptr<ContextState>& context, ElementType element,
                              std::span<const int> extents, bool is_differentiable) {
  const std::array members{Member{element}};
  return ArrayHandle(std::make_shared<ArrayState>(context, ElementLayout{element.bytes(), members}, extents,
                                                  ArrayOptions{.differentiable = is_differentiable, .where = {}},
                                                  Contents::undefined));
}

/// In a kernel: a running total, which is in double if the elements are floats.
class Total {
 public:
  static ElementType type_for(ElementType element) {
    return {is_float(element.scalar) ? ScalarType::f64 : element.scalar, element.components};
  }

  Total(ElementType element, Op combiner) : type_(type_for(element).scalar), combiner_(combiner) {
    const bool is_extremum = combiner == Op::min || combiner == Op::max;
    const Variable identity = is_extremum
                                  ? record_number(type_, identity_of(combiner, to_type(type_)), NumberKind::constant)
                                  : variable_as<int>(combiner == Op::multiply ? 1 : 0);
    components_ = converted(Components(element.components, identity), type_);
  }

  void include(const Components& element) const {
    for (auto own = components_.begin(); const Variable each : converted(element, type_)) {
      record_assign(*own, record_operation(combiner_, type_, {*own, each}));
      ++own;
    }
  }

  void store_to(const ArrayHandle& array, Variables index) const {
    store(array, index, converted(components_, array.get().element().scalar));
  }

 private:
  static Components converted(Components components, ScalarType type) {
    for (Variable& each : components) each = record_operation(Op::cast, type, {each});
    return components;
  }

  ScalarType type_;
  Op combiner_;
  Components components_;
};

}  // namespace lacuna::detail::expressions
