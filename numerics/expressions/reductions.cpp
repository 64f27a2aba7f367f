// Products, prefix sums and reductions along an axis are trees of short serial loops. They are ordinary kernels, so
// their derivatives of any order come from the compiler, and a product's derivative needs no division by a factor that
// may be zero.
#include <lacuna/numerics/arrays.hpp>

#include "numerics/expressions/total.hpp"
#include "tape/for_numerics.hpp"

namespace lacuna::detail {
namespace {

using namespace expressions;

/// How many elements one iteration of a product or a prefix sum combines.
constexpr int chunk = 32;

ArrayHandle new_array(const Operands& operands, ElementType element, std::span<const int> extents) {
  return new_totals(operands.context(), element, extents, operands.is_differentiable());
}

ElementType element_of(const ArrayHandle& array) { return array.layout().members[0].type; }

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

template <class Item>
std::vector<Item> without(std::span<const Item> items, int position) {
  std::vector<Item> rest(items.begin(), items.end());
  rest.erase(rest.begin() + position);
  return rest;
}

/// Into how many partial totals to reduce an axis first.
int parts_for(int length, bool is_last_axis) {
  constexpr int gang = 16;
  constexpr int longest_row_for_one_gang = 1 << 14;
  constexpr int most_streams = 16;  // that the processor prefetches well
  if (length < 2 * most_streams) return 1;
  if (!is_last_axis) return length / most_streams;
  return length <= longest_row_for_one_gang ? gang : static_cast<int>(round_up(length / most_streams, gang));
}

/// The lanes always read rows. Along the last axis, neighboring parts take neighboring terms for that. Along any other,
/// each part takes a run of neighboring rows.
ArrayHandle reduce_along_as(ElementType result_type, const char* name, Op combiner, const ArrayHandle& array,
                            int axis) {
  const Operands terms(name, {&array, 1});
  const int length = array.size(axis);
  const bool is_last_axis = axis + 1 == std::ssize(terms.extents());
  const int parts = parts_for(length, is_last_axis);
  std::vector<int> extents = without(terms.extents(), axis);
  if (parts > 1) extents.insert(extents.begin() + axis, parts);
  ArrayHandle result = new_array(terms, parts > 1 ? Total::type_for(result_type) : result_type, extents);
  launch(terms.context(), name, [&] {
    for_each_index(extents, [&](Variables index) {
      const Total total(result_type, combiner);
      const auto include = [&](const Int& position) {
        Components place = parts > 1 ? without(index, axis) : Components(index.begin(), index.end());
        place.insert(place.begin() + axis, variable_as<int>(position));
        total.include(terms.read(place)[0]);
      };
      if (parts == 1) {
        for_range(0, number_argument<int>(length), include);
      } else {
        const Int part = var_of<int>(index[axis]);
        const Int count = number_argument<int>(parts);
        const Int rounds = number_argument<int>(length / parts);
        for_range(0, rounds, [&](Int round) { include(is_last_axis ? part + round * count : part * rounds + round); });
        // The last parts take the terms that are left over. For the loop to keep its unchecked interior, the index is
        // in range for every part, and the comparison is unsigned, which does not divide a row into pieces.
        if_(cast<unsigned>(part) >= number_argument<unsigned>(parts - length % parts),
            [&] { include(part + number_argument<int>(length - parts)); });
      }
      total.store_to(result, index);
    });
  });
  return parts > 1 ? reduce_along_as(result_type, name, combiner, result, axis) : result;
}

/// Atomics are slower than the tree, but their derivative is shared equally among the terms that tie.
ArrayHandle differentiable_extrema(const char* name, Op combiner, const ArrayHandle& array, int axis) {
  const Operands terms(name, {&array, 1});
  const std::vector<int> extents = without(terms.extents(), axis);
  ArrayHandle result = new_array(terms, element_of(array), extents);
  launch(terms.context(), name, [&] {
    for_each_index(extents, [&](Variables index) { Total(element_of(array), combiner).store_to(result, index); });
    for_each_index(terms.extents(), [&](Variables index) {
      record_atomic(record_load(result, without(index, axis)), combiner, terms.read(index)[0]);
    });
  });
  return result;
}

}  // namespace

ArrayHandle reduce(const char* name, Op combiner, const ArrayHandle& array) {
  const ElementType element = element_of(array);
  if (combiner == Op::multiply) return product_as(element, array);
  const Operands terms(name, {&array, 1});
  ArrayHandle result = new_array(terms, element, {});
  launch(terms.context(), name, [&] {
    const Total total(element, combiner);
    for_each_index(terms.extents(), [&](Variables index) { total.include(terms.read(index)[0]); });
    total.store_to(result, {});
  });
  return result;
}

ArrayHandle reduce_along(const char* name, Op combiner, const ArrayHandle& array, int axis) {
  array.require_axis(axis);
  if (array.extents().size() == 1) return reduce(name, combiner, array);
  if ((combiner == Op::min || combiner == Op::max) && takes_derivatives() && array.options().differentiable)
    return differentiable_extrema(name, combiner, array, axis);
  return reduce_along_as(element_of(array), name, combiner, array, axis);
}

ArrayHandle prefix_sum(const ArrayHandle& array) {
  const Operands terms("prefix_sum", {&array, 1});
  const ElementType element = element_of(array);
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
