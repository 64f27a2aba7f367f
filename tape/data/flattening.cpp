#include "tape/data/flattening.hpp"

#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/reference.hpp>

#include "runtime/trace/local_derivatives.hpp"
#include "snode/bulk/cell_lists.hpp"

namespace lacuna::detail {
namespace {

ArrayHandle coordinates_of(const Datum& field) {
  const int axes = field.tree->structure().axes;
  std::vector<int> coordinates;
  list_active_cells(*field.tree, field.tree->handle(field.field).node().index, [&](std::size_t count) {
    coordinates.resize(count * axes);
    return coordinates.data();
  });
  const std::array extents{to_int(coordinates.size() / axes)};
  const ArrayHandle cells(
      std::make_shared<ArrayState>(field.tree->context(), ElementType{ScalarType::i32, axes}, extents, ""));
  cells.write_all(coordinates.data(), extents[0]);
  return cells.get().constant();
}

}  // namespace

Flattening::Flattening(Datum datum) : datum_(std::move(datum)), floats_(count_floats(datum_)) {
  if (datum_.tree) cells_ = coordinates_of(datum_);
  size_ = to_int(floats_ * (datum_.tree ? cells_.size() : datum_.array->size()));
}

void Flattening::for_each(int first, const std::function<void(Variables, const Int&)>& body) const {
  for_each_element(datum_.tree ? Datum{cells_.shared()} : datum_, "flattening", [&](Variables index) {
    const auto place_of = [&](const Int& element) { return number_argument<int>(first) + element * floats_; };
    if (datum_.tree) {
      const std::vector<Variable> cell = variables_from(record_load(cells_, index), datum_.tree->structure().axes);
      return body(cell, place_of(var_of<int>(index[0])));
    }
    Int element;
    for (int axis = 0; axis < std::ssize(index); ++axis)
      element = element * var_of<int>(record_extent(ArrayHandle(datum_.array), axis)) + var_of<int>(index[axis]);
    body(index, place_of(element));
  });
}

void Flattening::read(const Datum& alike, const Array<double>& vector, int first, double factor) const {
  for_each(first, [&](Variables index, const Int& place) {
    const std::vector<Double> values = ErasedElement(alike, index).floats();
    for (int k = 0; k < floats_; ++k) vector[place + k] = number_argument<double>(factor) * values[k];
  });
}

void Flattening::write(const Datum& alike, const Array<double>& vector, int first, double factor) const {
  for_each(first, [&](Variables index, const Int& place) {
    std::vector<Double> values(floats_);
    for (int k = 0; k < floats_; ++k) values[k] = number_argument<double>(factor) * vector[place + k];
    ErasedElement(alike, index).set(values);
  });
}

}  // namespace lacuna::detail
