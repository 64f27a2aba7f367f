#pragma once

#include <mutex>

#include "core/array/array_sharing.hpp"

namespace lacuna::detail {

/// An array's gradient and tangent. Each is an array of the same shape, made on first use.
class LACUNA_EXPORT ArrayDerivatives : public ArraySharing {
 public:
  [[nodiscard]] bool has_gradient() const { return has_gradient_; }
  [[nodiscard]] bool has_tangent() const { return has_tangent_; }
  /// No recorder may have seen the array yet, unless it is a token.
  void make_differentiable() { has_gradient_ = has_tangent_ = true; }
  /// Both throw UsageError if the array has no such derivative, and MemoryError.
  [[nodiscard]] const std::shared_ptr<ArrayState>& gradient();
  [[nodiscard]] const std::shared_ptr<ArrayState>& tangent();
  /// The gradient or the tangent, or null before its first use.
  [[nodiscard]] std::shared_ptr<ArrayState> existing(Role role) const;

  /// The options that make another array like this one.
  [[nodiscard]] ArrayOptions options() const {
    return {name(), stride_ == 0 ? Storage::separate : Storage::interleaved, has_tangent_, origin()};
  }

 protected:
  ArrayDerivatives(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                   const ArrayOptions& options)
      : ArraySharing(std::move(context), element, extents, options),
        has_gradient_(options.differentiable),
        has_tangent_(options.differentiable) {}

  void set_tangent(std::shared_ptr<ArrayState> tangent) {
    has_tangent_ = tangent != nullptr;
    tangent_ = std::move(tangent);
  }

 private:
  [[nodiscard]] std::shared_ptr<ArrayState> make_derivative(Role role) const;

  bool has_gradient_;
  bool has_tangent_;
  mutable std::mutex derivatives_mutex_;
  std::shared_ptr<ArrayState> gradient_;
  std::shared_ptr<ArrayState> tangent_;
};

}  // namespace lacuna::detail
