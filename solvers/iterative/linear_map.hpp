// Operators and preconditioners that act on packed arrays of the context's device.
#pragma once

#include <memory>
#include <optional>

#include <lacuna/solvers/krylov_engine.hpp>

#include "core/array/array_state.hpp"

namespace lacuna::detail {

class LinearMap {
 public:
  virtual ~LinearMap() = default;

  /// The two are different arrays of one shape.
  virtual void apply(const ArrayHandle& in, const ArrayHandle& out) = 0;

  /// Like `apply`, and also returns in . out if that needs no extra pass over memory.
  [[nodiscard]] virtual std::optional<double> apply_and_dot(const ArrayHandle& in, const ArrayHandle& out) {
    apply(in, out);
    return std::nullopt;
  }
};

/// The matrix must not borrow its memory.
template <class T>
std::unique_ptr<LinearMap> make_matrix_map(const MatrixState<T>& a);

/// `role` is what messages call the function.
std::unique_ptr<LinearMap> make_function_map(std::function<void(const ArrayHandle&, const ArrayHandle&)> function,
                                             const char* role);

template <class T>
const T* numbers_of(const ArrayHandle& array) {
  return reinterpret_cast<const T*>(array.get().data());
}

template <class T>
T* mutable_numbers_of(const ArrayHandle& array) {
  return reinterpret_cast<T*>(array.get().mutable_data());
}

inline std::int64_t count_numbers(const ArrayHandle& array) {
  return array.get().size() * array.get().element().components;
}

}  // namespace lacuna::detail
