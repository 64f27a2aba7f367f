#include "core/array/array_shape.hpp"

#include <algorithm>
#include <cstdlib>

namespace lacuna::detail {

ArrayShape::ArrayShape(ElementLayout element, std::span<const int> extents)
    : members_(element.members.begin(), element.members.end()),
      element_bytes_(element.bytes),
      axes_(static_cast<int>(extents.size())),
      stride_(element.bytes) {
  std::ranges::copy(extents, extents_.begin());
  for (const int extent : extents) size_ = saturating_product(size_, extent);
}

std::int64_t ArrayShape::position(std::span<const int> index) const {
  std::int64_t position = 0;
  for (int axis = 0; axis < axes_; ++axis) {
    if (index[axis] < 0 || index[axis] >= extents_[axis]) return -1;
    position = position * extents_[axis] + index[axis];
  }
  return position;
}

std::int64_t ArrayShape::step(int axis) const {
  if (stride_ < 0) return steps_[axis];
  std::int64_t step = stride_;
  for (const int extent : extents().subspan(axis + 1)) step *= extent;
  return step;
}

std::int64_t ArrayShape::stepped_place_of(std::int64_t position) const {
  std::int64_t place = 0;
  for (int axis = axes_ - 1; axis >= 0; position /= extents_[axis--]) place += position % extents_[axis] * steps_[axis];
  return place;
}

std::pair<std::int64_t, std::int64_t> ArrayShape::reach() const {
  std::pair<std::int64_t, std::int64_t> bytes(0, element_bytes_);
  for (int axis = 0; axis < axes_; ++axis)
    (step(axis) < 0 ? bytes.first : bytes.second) += (extents_[axis] - 1) * step(axis);
  return bytes;
}

/// May be true of a shape that does not. It is false only if each step clears all that the shorter steps span.
bool ArrayShape::overlaps_itself() const {
  std::array<std::pair<std::int64_t, int>, max_axes> steps_and_extents{};
  for (int axis = 0; axis < axes_; ++axis) steps_and_extents[axis] = {std::abs(steps_[axis]), extents_[axis]};
  std::ranges::sort(steps_and_extents);
  std::int64_t span = element_bytes_;
  for (const auto& [step, extent] : steps_and_extents) {
    if (extent > 1 && step < span) return true;
    span += (extent - 1) * step;
  }
  return false;
}

}  // namespace lacuna::detail
