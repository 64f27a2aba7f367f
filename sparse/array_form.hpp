// How the numbers of an array stand for the vectors of a product or a solve. In a packed array, those vectors are
// always the columns of a row-major matrix.
#pragma once

#include <vector>

#include "core/array/array_state.hpp"
#include "core/fail.hpp"
#include "core/gpu/copy.hpp"

namespace lacuna::detail {

inline std::int64_t count_numbers(const ArrayHandle& array) {
  return array.get().size() * array.get().element().components;
}

template <class T>
const T* numbers_of(const ArrayHandle& array) {
  return reinterpret_cast<const T*>(array.get().data());
}

template <class T>
T* mutable_numbers_of(const ArrayHandle& array) {
  return reinterpret_cast<T*>(array.get().mutable_data());
}

struct VectorShape {
  std::int64_t length = 0;
  std::int64_t count = 1;
};

/// Reads an array as vectors of the `wanted` length if it can: as the columns of a table of numbers, as one long
/// vector, or as one vector for each component. Otherwise gives the reading that an error should name.
inline VectorShape vectors_in(const ArrayHandle& x, std::int64_t wanted) {
  const int components = x.get().element().components;
  const std::int64_t numbers = count_numbers(x);
  const bool is_table = components == 1 && x.get().extents().size() == 2;
  if (is_table && (x.size(0) == wanted || numbers != wanted)) return {x.size(0), x.size(1)};
  if (numbers != wanted && x.size() == wanted) return {wanted, components};
  return {numbers, 1};
}

/// What is needed to make a packed array.
struct ArrayForm {
  static ArrayForm of(const ArrayHandle& x) {
    return {x.get().element(), {x.get().extents().begin(), x.get().extents().end()}};
  }

  /// The form for the images of the vectors in `x`, under a map from `length` numbers to `image_length`.
  static ArrayForm of_images(const ArrayHandle& x, std::int64_t length, int image_length) {
    ArrayForm form = of(x);
    if (image_length == length) return form;
    const int components = form.element.components;
    const bool has_a_row_each = form.extents[0] == length && (components == 1 || length > 0);
    if (form.extents.size() > (has_a_row_each && components == 1 ? 2U : 1U)) {
      fail("a result of {} numbers cannot take the shape of {}; reshape that to one axis", image_length,
           x.get().describe());
    }
    if (!has_a_row_each && image_length % components != 0)
      fail("a result of {} numbers does not fill an array of {}-vectors", image_length, components);
    form.extents[0] = has_a_row_each ? image_length : image_length / components;
    return form;
  }

  [[nodiscard]] ArrayHandle allocate(const std::shared_ptr<ContextState>& context,
                                     Contents contents = Contents::undefined) const {
    return ArrayHandle(std::make_shared<ArrayState>(context, element, extents, "", contents));
  }

  ElementType element;
  std::vector<int> extents;
};

/// Copies `rows` numbers within the context's device. The steps count numbers.
template <class T>
void copy_column(ContextState& context, const T* from, std::int64_t from_step, T* to, std::int64_t to_step,
                 std::int64_t rows) {
  constexpr int bytes = sizeof(T);
  constexpr std::int64_t grain = 1 << 16;
  if (context.gpu()) {
    return copy_on_gpu(*context.gpu(), {reinterpret_cast<const std::byte*>(from), from_step * bytes,
                                        reinterpret_cast<std::byte*>(to), to_step * bytes, rows, bytes});
  }
  const auto copy = [=](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row) to[row * to_step] = from[row * from_step];
  };
  context.parallel_for(rows, grain, std::ref(copy));  // a reference, so that nothing is allocated
}

}  // namespace lacuna::detail
