#pragma once

#include <algorithm>
#include <memory>
#include <ranges>
#include <vector>

#include <lacuna/core/array_handle.hpp>
#include <lacuna/core/coordinates.hpp>
#include <lacuna/core/element.hpp>

namespace lacuna {

/// A dense array with 1 to 4 axes, the last of which is contiguous.
///
/// This is a handle: a copy is an alias and `=` rebinds; `clone` and `assign` copy data. An index out of range is a
/// UsageError on the host and a KernelError in a kernel. The host functions cannot be called from inside a kernel.
/// Threads may share an array as they would a `std::vector`.
template <Element T, int Axes = 1>
class Array {
  using Traits = detail::ElementTraits<T>;

 public:
  /// A handle to nothing. Using it throws UsageError.
  Array() = default;

  /// An array of zeros. Throws UsageError for a negative extent and MemoryError past the memory limit.
  Array(Context& context, const Extents<Axes>& extents, const ArrayOptions& options = {})
      : state_(detail::ArrayHandle(context, detail::layout_of<T>(), extents, options)) {}

  /// A copy of `values`.
  template <std::ranges::sized_range Range>
    requires(Axes == 1 && std::same_as<std::ranges::range_value_t<Range>, T>)
  Array(Context& context, const Range& values, const ArrayOptions& options = {})
      : Array(context, Extents<1>(std::ranges::size(values)), options) {
    assign(values);
  }

  /// An array over the caller's memory, with no copy. Elements are `stride` bytes apart, so this can view one member of
  /// each of the caller's structs. The memory must outlive every use of the array; if it is const, writing is a
  /// UsageError. Throws UsageError for a null or misaligned address, and for a stride that is shorter than an element
  /// or that breaks the alignment of its numbers. A CUDA context borrows only memory of its GPU, which stays in use
  /// until every queued launch has run.
  template <class Pointee>
    requires std::same_as<const Pointee, const T>
  [[nodiscard]] static Array borrow(Context& context, Pointee* first, const Extents<Axes>& extents,
                                    std::int64_t stride = sizeof(T), const ArrayOptions& options = {}) {
    const detail::BorrowedMemory memory{first, stride, !std::is_const_v<Pointee>};
    return Array(detail::ArrayHandle(context, detail::layout_of<T>(), extents, options, memory));
  }

  /// The number of elements, in all or along one axis.
  [[nodiscard]] std::int64_t size() const { return state_->size(); }
  [[nodiscard]] int size(int axis) const { return state_->size(axis); }

  [[nodiscard]] T read(const Coordinates<Axes>& index) const {
    T value;
    state_->read(index, Traits::data(value));
    return value;
  }

  void write(const Coordinates<Axes>& index, const T& value) const { state_->write(index, Traits::data(value)); }
  void fill(const T& value) const { state_->fill(Traits::data(value)); }

  /// Every element, with the last axis running fastest.
  [[nodiscard]] std::vector<T> to_vector() const {
    if constexpr (std::same_as<T, bool>) {
      std::vector<unsigned char> bytes(size());
      state_->read_all(bytes.data(), size());
      return {bytes.begin(), bytes.end()};
    } else {
      std::vector<T> values(size());
      state_->read_all(values.data(), size());
      return values;
    }
  }

  /// Overwrites every element, in the order of `to_vector`. Throws UsageError if the count differs.
  template <std::ranges::sized_range Range>
    requires std::same_as<std::ranges::range_value_t<Range>, T>
  void assign(const Range& values) const {
    const auto count = static_cast<std::int64_t>(std::ranges::size(values));
    if constexpr (std::ranges::contiguous_range<Range>) {
      state_->write_all(std::ranges::data(values), count);
    } else {
      const auto packed = std::make_unique<T[]>(count);
      std::ranges::copy(values, packed.get());
      state_->write_all(packed.get(), count);
    }
  }

  /// Overwrites every element. Throws UsageError if the extents or the contexts differ.
  void assign(const Array& source) const { state_->assign(*source.state_); }
  /// The copy owns its memory, and is differentiable if this array is.
  [[nodiscard]] Array clone() const { return Array(state_->clone()); }

  /// Where Tape::backward leaves the gradient, and where `forward_mode` takes its seed and leaves its result. Both
  /// throw UsageError unless the array is differentiable. A gradient has a tangent too, for second derivatives.
  [[nodiscard]] Array grad() const { return Array(state_->gradient()); }
  [[nodiscard]] Array tangent() const { return Array(state_->tangent()); }

  /// In a kernel: the extent along `axis` as an `Int`, so that a new size needs no new compile.
  [[nodiscard]] auto extent(int axis) const { return detail::Access<T>::extent(*state_, axis); }

  /// In a kernel: the element at an `Index`, or at one integer for each axis.
  template <class Index>
  decltype(auto) operator[](const Index& index) const {
    return detail::Access<T>::template at<Axes>(*state_, index);
  }

  template <class... Index>
  decltype(auto) operator()(const Index&... index) const {
    return detail::Access<T>::template at<Axes>(*state_, index...);
  }

 private:
  friend detail::Internals;
  explicit Array(detail::ArrayHandle handle) : state_(std::move(handle)) {}

  detail::Watched<detail::ArrayHandle> state_;
};

}  // namespace lacuna
