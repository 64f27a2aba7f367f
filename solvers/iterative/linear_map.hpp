// Operators and preconditioners that act on packed arrays of the context's device.
#pragma once

#include <memory>
#include <optional>

#include <lacuna/solvers/krylov_engine.hpp>

#include "sparse/array_form.hpp"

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

}  // namespace lacuna::detail
