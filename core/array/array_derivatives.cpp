#include "core/array/array_state.hpp"
#include "core/fail.hpp"

namespace lacuna::detail {

std::shared_ptr<ArrayState> ArrayDerivatives::make_derivative(Role role) const {
  const std::string title = (name().empty() ? "" : name() + ".") + (role == Role::gradient ? "grad" : "tangent");
  auto result = std::make_shared<ArrayState>(context(), layout(), extents(), ArrayOptions{title, options().storage},
                                             Contents::zeros);
  result->has_tangent_ = role == Role::gradient;
  Derivative& derivative = result->derivative_.emplace(role, [array = result.get()] {
    array->write_zeros();
    if (array->tangent_) array->tangent_->derivative()->clear();
  });
  context()->service<Derivatives>().add({result, &derivative});
  return result;
}

const std::shared_ptr<ArrayState>& ArrayDerivatives::gradient() {
  if (!has_gradient_) fail("{} has no gradient; make it with {{.differentiable = true}}", describe());
  const std::scoped_lock lock(derivatives_mutex_);
  if (!gradient_) gradient_ = make_derivative(Role::gradient);
  return gradient_;
}

const std::shared_ptr<ArrayState>& ArrayDerivatives::tangent() {
  if (!has_tangent_) fail("{} has no tangent; make it with {{.differentiable = true}}", describe());
  const std::scoped_lock lock(derivatives_mutex_);
  if (!tangent_) tangent_ = make_derivative(Role::tangent);
  return tangent_;
}

std::shared_ptr<ArrayState> ArrayDerivatives::existing(Role role) const {
  const std::scoped_lock lock(derivatives_mutex_);
  return role == Role::gradient ? gradient_ : tangent_;
}

}  // namespace lacuna::detail
