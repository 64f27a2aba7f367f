#pragma once

#include "solvers/iterative/linear_map.hpp"

namespace lacuna::detail {

/// Applies a map of `size` numbers to each component of an array of `size` vectors. A Krylov method on that array then
/// solves for all the components together, and meets only the eigenvalues of the one map.
template <class T>
class ComponentwiseMap final : public LinearMap {
 public:
  /// The map must outlive this one.
  ComponentwiseMap(const std::shared_ptr<ContextState>& context, LinearMap& map, int size)
      : map_(map),
        in_(ArrayForm{ElementTraits<T>::type, {size}}.allocate(context)),
        out_(ArrayForm::of(in_).allocate(context)) {}

  void apply(const ArrayHandle& in, const ArrayHandle& out) override {
    ContextState& context = *in_.get().context();
    const int components = in.get().element().components;
    for (int k = 0; k < components; ++k) {
      copy_column(context, numbers_of<T>(in) + k, components, mutable_numbers_of<T>(in_), 1, in_.size());
      map_.apply(in_, out_);
      copy_column(context, numbers_of<T>(out_), 1, mutable_numbers_of<T>(out) + k, components, in_.size());
    }
  }

 private:
  LinearMap& map_;
  ArrayHandle in_;
  ArrayHandle out_;
};

}  // namespace lacuna::detail
