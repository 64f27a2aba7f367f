// Arrays as the dense operands of products and solves.
#pragma once

#include <lacuna/sparse/operands.hpp>

#include "core/array_state.hpp"
#include "core/fail.hpp"

namespace lacuna::detail {

template <class T>
void transpose_dense(ContextState& context, const T* source, std::int64_t rows, std::int64_t columns, T* target) {
  constexpr std::int64_t tile = 64;
  context.parallel_for(divide_up(rows, tile) * divide_up(columns, tile), tile,
                       [=](std::int64_t begin, std::int64_t end) {
                         for (std::int64_t k = begin; k < end; ++k) {
                           const std::int64_t top = k / divide_up(columns, tile) * tile;
                           const std::int64_t left = k % divide_up(columns, tile) * tile;
                           for (std::int64_t i = top; i < std::min(top + tile, rows); ++i) {
                             for (std::int64_t j = left; j < std::min(left + tile, columns); ++j)
                               target[j * rows + i] = source[i * columns + j];
                           }
                         }
                       });
}

/// Calls `map(columns of x, columns of the result)` and returns the result: an array like `x`, with `rows` numbers in
/// each column.
template <class T, class Map>
ArrayHandle map_array(const std::shared_ptr<ContextState>& context, const ArrayHandle& x, int rows, const Map& map) {
  const ArrayHandle packed = x.packed();
  const ArrayState& input = packed.get();
  require_same_context(*context, *input.context(), "a matrix and an array");
  const int components = input.element().components;
  if (rows % components != 0) fail("a result of {} numbers does not fill an array of {}-vectors", rows, components);
  std::vector<int> extents(input.extents().begin(), input.extents().end());
  const std::int64_t input_rows = std::int64_t{extents[0]} * components;
  extents[0] = rows / components;
  auto output = std::make_shared<ArrayState>(context, input.element(), extents, "", Contents::undefined);
  const T* source = reinterpret_cast<const T*>(input.data());
  T* target = reinterpret_cast<T*>(output->mutable_data());

  const int count = extents.size() == 1 ? 1 : extents[1];
  if (count == 1) {
    map(Columns<const T>{source, input_rows}, Columns<T>{target, rows});
  } else {
    Buffer<T> in(context->memory(), input_rows * count, "the columns of an array");
    Buffer<T> out(context->memory(), output->size(), "the columns of an array");
    transpose_dense(*context, source, input_rows, count, in.data());
    map(Columns<const T>{in.data(), input_rows, count}, Columns<T>{out.data(), rows, count});
    transpose_dense(*context, out.data(), count, rows, target);
  }
  return ArrayHandle(std::move(output));
}

}  // namespace lacuna::detail
