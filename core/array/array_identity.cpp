#include "core/array/array_identity.hpp"

#include <fmt/ranges.h>

#include "core/describe_source.hpp"
#include "core/fail.hpp"

namespace lacuna::detail {

ArrayIdentity::ArrayIdentity(std::shared_ptr<ContextState> context, ElementLayout element, std::span<const int> extents,
                             const ArrayOptions& options)
    : ArrayShape(element, extents),
      context_(std::move(context)),
      name_(options.name),
      origin_(options.where),
      serial_(context_->next_serial()) {
  if (options.differentiable && !element.has_floats()) {
    fail("{} cannot be differentiable, as it holds no float or double", describe());
  }
  for (const int extent : extents) {
    if (extent < 0) fail("cannot make {}: an extent is negative", describe());
  }
}

int ArrayIdentity::extent(int axis) const {
  if (axis < 0 || axis >= axes_) fail("{} has no axis {}", describe(), axis);
  return extents_[axis];
}

std::string ArrayIdentity::describe() const {
  if (is_placeholder_) return fmt::format("argument '{}' of a graph", name_);
  if (is_token_) return name_;
  const std::string origin =
      name_.empty() && origin_.line() > 0 ? fmt::format(" (made at {})", describe_source(origin_)) : "";
  if (axes_ == 0) return name_.empty() ? "a scalar" + origin : fmt::format("scalar '{}'", name_);
  const std::string subject = name_.empty() ? "an array" : fmt::format("array '{}'", name_);
  return fmt::format("{} of {} elements{}", subject, fmt::join(extents(), " x "), origin);
}

}  // namespace lacuna::detail
