// How the algorithms reach an array's numbers. In a CUDA context the addresses are on the GPU, and `[]` is not to be
// used.
#pragma once

#include <array>
#include <memory>
#include <string>

#include <lacuna/core/array.hpp>

#include "core/array/array_state.hpp"

namespace lacuna::detail {

/// The numbers of an array, whole element by whole element. They are copied only if the array is not packed.
template <class S>
class PackedData {
 public:
  explicit PackedData(const ArrayState& array)
      : copy_(array.is_packed() ? nullptr : array.pin()),
        data_(reinterpret_cast<const S*>(copy_ ? copy_->data() : array.data())) {}

  [[nodiscard]] const S* get() const { return data_; }
  const S& operator[](std::int64_t index) const { return data_[index]; }

 private:
  std::shared_ptr<const Allocation> copy_;
  const S* data_;
};

/// A new array of numbers, for an algorithm to fill.
template <class T>
class NewArray {
 public:
  NewArray(const std::shared_ptr<ContextState>& context, std::int64_t size, std::string name)
      : state_(std::make_shared<ArrayState>(context, ElementTraits<T>::type, std::array{static_cast<int>(size)},
                                            std::move(name), Contents::undefined)),
        data_(reinterpret_cast<T*>(state_->mutable_data())) {}

  [[nodiscard]] T* data() const { return data_; }
  T& operator[](std::int64_t index) const { return data_[index]; }
  [[nodiscard]] Array<T> array() const { return Internals::make<Array<T>>(ArrayHandle(state_)); }

 private:
  std::shared_ptr<ArrayState> state_;
  T* data_;
};

}  // namespace lacuna::detail
