#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "core/context_state.hpp"
#include "core/gpu/gpu.hpp"

namespace lacuna::testing {

/// What a host program would lend: values in the memory of a context's device, which the context does not count.
template <class T>
class DeviceVector {
 public:
  DeviceVector(Context& context, const std::vector<T>& values)
      : memory_(own_budget(context), std::ssize(values) * sizeof(T), "a test", detail::Contents::undefined,
                detail::Internals::of(context)->gpu()) {
    write(values.data(), 0, std::ssize(values));
  }

  /// On a GPU the host can compute with this address, as in `&data()->member`, but not follow it.
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(memory_.data()); }
  [[nodiscard]] int size() const { return static_cast<int>(memory_.bytes() / sizeof(T)); }
  [[nodiscard]] std::span<const T> span() const { return {data(), data() + size()}; }

  /// These take their turn after the launches so far.
  void write(int index, const T& value) const { write(&value, index, 1); }
  [[nodiscard]] T read(int index) const { return to_vector().at(index); }
  [[nodiscard]] std::vector<T> to_vector() const {
    std::vector<T> values(size());
    if (memory_.gpu() != nullptr) {
      memory_.gpu()->download(values.data(), data(), memory_.bytes());
    } else {
      std::copy_n(data(), size(), values.begin());
    }
    return values;
  }

 private:
  static std::shared_ptr<detail::MemoryBudget> own_budget(Context& context) {
    return std::make_shared<detail::MemoryBudget>(0, 0, detail::Internals::of(context)->memory()->has_guard_pages());
  }

  void write(const T* values, int first, std::int64_t count) const {
    if (memory_.gpu() != nullptr) return memory_.gpu()->upload(data() + first, values, count * sizeof(T));
    std::uninitialized_copy_n(values, count, data() + first);
  }

  detail::Allocation memory_;
};

}  // namespace lacuna::testing
