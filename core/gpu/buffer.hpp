#pragma once

#include <span>
#include <vector>

#include "core/context_state.hpp"
#include "core/gpu/gpu.hpp"

namespace lacuna::detail {

/// A fixed number of plain values in the memory of a context's GPU. It may die while queued work still uses it.
template <class T>
  requires std::is_trivially_copyable_v<T>
class GpuBuffer {
 public:
  GpuBuffer() = default;
  /// Both throw MemoryError, naming `purpose`.
  GpuBuffer(const ContextState& context, std::int64_t size, std::string_view purpose,
            Contents contents = Contents::undefined)
      : allocation_(context.memory(), saturating_product(size, sizeof(T)), purpose, contents, context.gpu()) {}
  GpuBuffer(const ContextState& context, std::span<const T> values, std::string_view purpose)
      : GpuBuffer(context, std::ssize(values), purpose) {
    upload(values);
  }

  [[nodiscard]] std::int64_t bytes() const { return allocation_.bytes(); }
  [[nodiscard]] std::int64_t size() const { return bytes() / static_cast<std::int64_t>(sizeof(T)); }
  /// An address on the GPU, which the host cannot dereference.
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(allocation_.data()); }

  void upload(std::span<const T> values, std::int64_t first = 0) const {
    if (!values.empty()) allocation_.gpu()->upload(data() + first, values.data(), values.size_bytes());
  }
  /// Like the functions of Gpu with the same names.
  void download(std::span<T> values, std::int64_t first = 0) const {
    if (!values.empty()) allocation_.gpu()->download(values.data(), data() + first, values.size_bytes());
  }
  [[nodiscard]] T read(std::int64_t index) const {
    T value;
    download({&value, 1}, index);
    return value;
  }
  [[nodiscard]] T inspect(std::int64_t index) const {
    T value;
    allocation_.gpu()->inspect(&value, data() + index, sizeof(T));
    return value;
  }

 private:
  Allocation allocation_;
};

}  // namespace lacuna::detail
