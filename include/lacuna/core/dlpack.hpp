// Arrays to and from NumPy, PyTorch, JAX and the like, with no copy.
#pragma once

#include <lacuna/core/array.hpp>

// Defined in <dlpack/dlpack.h>.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace lacuna {

namespace detail {

/// The axes that an element adds to a tensor: none for a number, one for a vector and two for a matrix.
struct TensorElement {
  ElementLayout layout;
  int axes = 0;
  std::array<int, 2> extents{};
  std::array<int, 2> steps{};  ///< in numbers
};

template <class T>
constexpr TensorElement tensor_element() {
  if constexpr (Number<T>) {
    return {layout_of<T>()};
  } else if constexpr (T::IsVectorAtCompileTime) {
    return {layout_of<T>(), 1, {T::SizeAtCompileTime}, {1}};
  } else {
    constexpr int rows = T::RowsAtCompileTime;
    constexpr int columns = T::ColsAtCompileTime;
    return {layout_of<T>(), 2, {rows, columns}, {T::IsRowMajor ? columns : 1, T::IsRowMajor ? 1 : rows}};
  }
}

LACUNA_EXPORT ArrayHandle from_dlpack(Context& context, DLManagedTensor* tensor, const TensorElement& element, int axes,
                                      const ArrayOptions& options);
LACUNA_EXPORT ArrayHandle from_dlpack(Context& context, DLManagedTensorVersioned* tensor, const TensorElement& element,
                                      int axes, const ArrayOptions& options);
LACUNA_EXPORT DLManagedTensor* to_dlpack(const ArrayHandle& array, const TensorElement& element);
LACUNA_EXPORT DLManagedTensorVersioned* to_dlpack_versioned(const ArrayHandle& array, const TensorElement& element);

}  // namespace detail

/// An array over the tensor's memory, with any strides. A vector or matrix element takes the tensor's last one or two
/// axes, which must be laid out as T is. The array counts as borrowed. Writing it is a UsageError if the tensor is
/// read-only or its elements overlap.
///
/// The array takes over the tensor, and calls the deleter once nothing needs the memory. Throws UsageError if the
/// tensor's type, shape or device does not match the array and its context, or its major version is not 1. After any
/// exception the tensor is still the caller's. On a GPU, work that writes the tensor must have finished, or be queued
/// on the context's stream.
template <Element T, int Axes = 1>
[[nodiscard]] Array<T, Axes> from_dlpack(Context& context, DLManagedTensorVersioned* tensor,
                                         const ArrayOptions& options = {}) {
  return detail::Internals::make<Array<T, Axes>>(
      detail::from_dlpack(context, tensor, detail::tensor_element<T>(), Axes, options));
}

/// The same for a tensor from before DLPack 1.0. It has no flags, so it counts as writable.
template <Element T, int Axes = 1>
[[nodiscard]] Array<T, Axes> from_dlpack(Context& context, DLManagedTensor* tensor, const ArrayOptions& options = {}) {
  return detail::Internals::make<Array<T, Axes>>(
      detail::from_dlpack(context, tensor, detail::tensor_element<T>(), Axes, options));
}

/// Waits for all launches so far, and returns a tensor over the array's memory. The caller must see that the tensor's
/// deleter is called. The memory lasts until then, even past the Context, unless the array borrows it from the caller.
/// A CUDA context that the caller gave to Lacuna must last until then too.
///
/// The array counts as borrowed from then on. A gradient or a tangent is the exception: its tensor keeps the old values
/// when the next run writes new ones, and is flagged read-only. The tensor of an array that cannot be written is
/// read-only too. Throws UsageError for separate storage, and while differentiating.
template <Element T, int Axes>
[[nodiscard]] DLManagedTensorVersioned* to_dlpack_versioned(const Array<T, Axes>& array) {
  return detail::to_dlpack_versioned(detail::Internals::of(array), detail::tensor_element<T>());
}

/// The same for a receiver from before DLPack 1.0. The tensor has no flags, so an array that cannot be written is a
/// UsageError, and the receiver must only read a gradient or a tangent.
template <Element T, int Axes>
[[nodiscard]] DLManagedTensor* to_dlpack(const Array<T, Axes>& array) {
  return detail::to_dlpack(detail::Internals::of(array), detail::tensor_element<T>());
}

}  // namespace lacuna
