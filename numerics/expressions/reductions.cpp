// Products and prefix sums are trees of short serial loops. They are ordinary kernels, so their derivatives of any
// order come from the compiler, and a product's derivative needs no division by a factor that may be zero.
#include <lacuna/numerics/arrays.hpp>

#include "numerics/expressions/fusion.hpp"
#include "tape/for_numerics.hpp"

namespace lacuna::detail {
namespace {

using namespace expressions;

/// How many elements one iteration combines.
constexpr int chunk = 32;

ArrayHandle new_array(const Operands& operands, ElementType element, std::span<const int> extents) {
  const std::array members{Member{element}};
  const ArrayOptions options{.differentiable = operands.is_differentiable()};
  return ArrayHandle(std::make_shared<ArrayState>(operands.context(), ElementLayout{element.bytes(), members}, extents,
                                                  options, Contents::undefined));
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

Components index_at(const Var<std::int64_t>& position, std::span<const int> extents) {
  Components index(extents.size());
  Var<std::int64_t> rest = position;
  for (std::size_t axis = extents.size() - 1; axis > 0; --axis) {
    const Int extent = number_argument<int>(extents[axis]);
    index[axis] = variable_as<int>(rest % extent);
    rest /= extent;
  }
  index[0] = variable_as<int>(rest);
  return index;
}

/// Neighboring iterations take neighboring factors, so that the lanes read rows.
ArrayHandle product_as(ElementType result_type, const ArrayHandle& array) {
  const Operands factors("product", {&array, 1});
  const int parts = to_int(std::max<std::int64_t>(divide_up(factors.size(), chunk), 1));
  const std::vector<int> extents = parts > 1 ? std::vector{parts} : std::vector<int>{};
  ArrayHandle result = new_array(factors, parts > 1 ? Total::type_for(result_type) : result_type, extents);
  launch(factors.context(), "product", [&] {
    for_each_index(extents, [&](Variables index) {
      const Total total(result_type, Op::multiply);
      for_range(0, chunk, [&](Int factor) {
        Var<std::int64_t> position = factor * number_argument<std::int64_t>(parts);
        if (!index.empty()) position += var_of<int>(index[0]);
        if_(position < number_argument<std::int64_t>(factors.size()),
            [&] { total.include(factors.read(index_at(position, factors.extents()))[0]); });
      });
      total.store_to(result, index);
    });
  });
  return parts > 1 ? product_as(result_type, result) : result;
}

}  // namespace

ArrayHandle reduce(const char* name, Op combiner, const ArrayHandle& array) {
  const Operands terms(name, {&array, 1});
  const ElementType element = array.unevaluated()->element();
  ArrayHandle result = new_array(terms, element, {});
  launch(terms.context(), name, [&] {
    const Total total(element, combiner);
    for_each_index(terms.extents(), [&](Variables index) { total.include(terms.read(index)[0]); });
    total.store_to(result, {});
  });
  return result;
}

ArrayHandle multiply_all(const ArrayHandle& array) { return product_as(array.unevaluated()->element(), array); }

ArrayHandle prefix_sum(const ArrayHandle& array) {
  const Operands terms("prefix_sum", {&array, 1});
  const ElementType element = array.unevaluated()->element();
  const int size = terms.extents()[0];
  const std::array chunks{static_cast<int>(divide_up(size, chunk))};
  const auto each_term = [&](const Int& number, const auto& body) {
    const Int first = number * chunk;
    for_range(first, first + min(number_argument<int>(size) - first, chunk), body);
  };

  std::optional<ArrayHandle> ends;
  if (chunks[0] > 1) {
    const ArrayHandle totals = new_array(terms, Total::type_for(element), chunks);
    launch(terms.context(), "prefix_sum", [&] {
      for_each_index(chunks, [&](Variables number) {
        const Total total(element, Op::add);
        each_term(var_of<int>(number[0]), [&](Int i) { total.include(terms.read(at(i))[0]); });
        total.store_to(totals, number);
      });
    });
    ends = prefix_sum(totals);
  }
  ArrayHandle result = new_array(terms, element, terms.extents());
  launch(terms.context(), "prefix_sum", [&] {
    for_each_index(chunks, [&](Variables index) {
      const Int number = var_of<int>(index[0]);
      const Total total(element, Op::add);
      if (ends) if_(number > 0, [&] { total.include(load(*ends, at(number - 1))); });
      each_term(number, [&](Int i) {
        total.include(terms.read(at(i))[0]);
        total.store_to(result, at(i));
      });
    });
  });
  return result;
}

}  // namespace lacuna::detail
