#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <lacuna/core/context.hpp>
#include <lacuna/core/element.hpp>
#include <lacuna/core/watched_handle.hpp>

namespace lacuna {

struct ArrayOptions {
  /// What error messages call the array or scalar.
  std::string name{};
  Storage storage = Storage::interleaved;
  /// Gives the array a gradient and a tangent, which take memory once they are used. The elements must hold floats.
  bool differentiable = false;
};

namespace detail {

class ArrayState;

struct BorrowedMemory {
  const void* first;
  std::int64_t stride;
  bool writable;
};

/// An Array or Scalar with its type erased. Values travel as their bytes.
class LACUNA_EXPORT ArrayHandle {
 public:
  ArrayHandle() = default;
  explicit ArrayHandle(std::shared_ptr<ArrayState> state) : state_(std::move(state)) {}
  ArrayHandle(Context& context, ElementLayout element, std::span<const int> extents, const ArrayOptions& options);
  ArrayHandle(Context& context, ElementLayout element, std::span<const int> extents, const ArrayOptions& options,
              BorrowedMemory memory);

  [[nodiscard]] HandleTarget target() const { return state_; }

  /// All throw UsageError if the handle is empty or its context is gone. `shared` and `get` compute a pending value.
  [[nodiscard]] const std::shared_ptr<ArrayState>& unevaluated() const;
  [[nodiscard]] const std::shared_ptr<ArrayState>& shared() const;
  [[nodiscard]] ArrayState& get() const { return *shared(); }

  [[nodiscard]] std::int64_t size() const;
  [[nodiscard]] int size(int axis) const;

  void read(std::span<const int> index, void* value) const;
  void write(std::span<const int> index, const void* value) const;
  void read_all(void* values, std::int64_t count) const;
  void write_all(const void* values, std::int64_t count) const;
  void fill(const void* value) const;
  void assign(const ArrayHandle& source) const;
  [[nodiscard]] ArrayHandle clone() const;
  [[nodiscard]] ArrayHandle gradient() const;
  [[nodiscard]] ArrayHandle tangent() const;
  /// This array if its elements lie one after another with no gaps, and otherwise a copy whose elements do.
  [[nodiscard]] ArrayHandle packed() const;

 private:
  std::shared_ptr<ArrayState> state_;
};

}  // namespace detail
}  // namespace lacuna
