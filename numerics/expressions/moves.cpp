// Operations that move elements to other places.
#include <lacuna/numerics/arrays.hpp>

#include "core/tracing.hpp"
#include "numerics/expressions/fusion.hpp"

namespace lacuna::detail {
namespace {

using namespace expressions;

ArrayHandle array_like(const ArrayHandle& source, std::span<const int> extents) {
  return ArrayHandle(std::make_shared<ArrayState>(source.owner()->context(), source.layout(), extents, source.options(),
                                                  Contents::undefined));
}

/// The operands of a gather or a scatter: indices, an optional mask, and optional values.
class Moves {
 public:
  Moves(const char* name, const std::vector<ArrayHandle>& arrays, bool has_mask)
      : operands_(name, arrays), index_type_(arrays[0].layout().members[0].type.scalar), has_mask_(has_mask) {}

  [[nodiscard]] const Operands& operands() const { return operands_; }

  /// In a kernel: calls `body(place, value)` if the mask allows.
  void visit(Variables index, const std::function<void(Variables, const Components&)>& body) const {
    const std::vector<Components> elements = operands_.read(index);
    const auto move = [&] {
      Components place = elements[0];
      for (Variable& coordinate : place) {
        if (index_type_ != ScalarType::i32) coordinate = record_conversion(ScalarType::i32, coordinate);
      }
      body(place, elements.back());
    };
    has_mask_ ? if_(var_of<bool>(elements[1][0]), move) : move();
  }

 private:
  Operands operands_;
  ScalarType index_type_;
  bool has_mask_;
};

/// Counts from 1, with the last axis running fastest.
Var<std::int64_t> rank_of(Variables index, std::span<const int> extents) {
  Var<std::int64_t> position = 0;
  for (std::size_t axis = 0; axis < index.size(); ++axis) {
    position = position * number_argument<int>(extents[axis]) + var_of<int>(index[axis]);
  }
  return position + 1;
}

/// A first loop finds the last element that goes to each place, so that the second has no race.
void scatter_last(const ArrayHandle& target, const Moves& moves) {
  const ArrayState& array = *target.owner();
  const std::span<const int> extents = moves.operands().extents();
  const Array<std::int64_t> last(array.context()->owner(), target.size(), {.name = array.name()});
  launch(array.context(), "scatter", [&] {
    for_each_index(extents, [&](Variables index) {
      moves.visit(index, [&](Variables place, const Components&) {
        atomic_max(last[var_of<int>(place[0])], rank_of(index, extents));
      });
    });
    const auto store_if_last = [&](Variables index) {
      moves.visit(index, [&](Variables place, const Components& value) {
        if_(last[var_of<int>(place[0])] == rank_of(index, extents), [&] { store(target, place, value); });
      });
    };
    for_each_index(extents, store_if_last, /*independent=*/true);
  });
}

}  // namespace

ArrayHandle reverse(const ArrayHandle& array) {
  const Operands operands("reverse", {&array, 1});
  ArrayHandle result = array_like(array, operands.extents());
  launch(operands.context(), "reverse", [&] {
    const Int last = number_argument<int>(operands.extents()[0] - 1);
    for_each_index(operands.extents(),
                   [&](Variables index) { store(result, index, operands.read(at(last - var_of<int>(index[0])))[0]); });
  });
  return result;
}

ArrayHandle gather(const ArrayHandle& source, const ArrayHandle& indices, const ArrayHandle* mask) {
  require_host("gather");
  const ArrayState& from = source.base().get();
  const Moves moves("gather", mask != nullptr ? std::vector{indices, *mask} : std::vector{indices}, mask != nullptr);
  ArrayHandle result = array_like(source, moves.operands().extents());
  launch(from.context(), "gather", [&] {
    for_each_index(moves.operands().extents(), [&](Variables index) {
      const Components element = zeros_like(source.layout());
      moves.visit(index, [&](Variables place, const Components&) {
        for (auto next = element.begin(); const Variable component : load(source, place))
          record_assign(*next++, component);
      });
      store(result, index, element);
    });
  });
  return result;
}

ArrayHandle gather_along(const ArrayHandle& source, const ArrayHandle& indices, int axis) {
  const Moves moves("gather", {indices}, /*has_mask=*/false);
  source.require_axis(axis);
  const ArrayState& from = source.base().get();
  std::vector extents(source.extents().begin(), source.extents().end());
  extents[axis] = indices.size(0);
  ArrayHandle result = array_like(source, extents);
  launch(from.context(), "gather", [&] {
    for_each_index(extents, [&](Variables index) {
      moves.visit(index.subspan(axis, 1), [&](Variables place, const Components&) {
        Components chosen(index.begin(), index.end());
        chosen[axis] = place[0];
        store(result, index, load(source, chosen));
      });
    });
  });
  return result;
}

void scatter(const ArrayHandle& target, const ArrayHandle& values, const ArrayHandle& indices, const ArrayHandle* mask,
             bool adds) {
  const char* const name = adds ? "scatter_add" : "scatter";
  require_host(name);
  prepare_to_write(target);
  const ArrayState& written = *target.owner();
  std::vector<ArrayHandle> arrays =
      mask != nullptr ? std::vector{indices, *mask, values} : std::vector{indices, values};
  for (ArrayHandle& array : arrays) {
    const ArrayState& state = *array.owner();
    if (&state == &written || (state.is_borrowed() && state.overlaps(written))) array = array.clone();
  }
  const Moves moves(name, arrays, mask != nullptr);
  if (!adds) return scatter_last(target, moves);
  launch(written.context(), name, [&] {
    for_each_index(moves.operands().extents(), [&](Variables index) {
      moves.visit(index, [&](Variables place, const Components& value) {
        record_atomic(record_load(target, place), Op::add, value);
      });
    });
  });
}

}  // namespace lacuna::detail
