#pragma once

#include <array>
#include <vector>

#include <lacuna/core/array_handle.hpp>

#include "core/array/strides.hpp"
#include "core/memory.hpp"

namespace lacuna::detail {

/// An array's element type and extents, and the place of each element relative to the first. It has no data.
/// An element's position counts with the last axis running fastest.
class LACUNA_EXPORT ArrayShape {
 public:
  [[nodiscard]] ElementLayout layout() const { return {element_bytes_, members_}; }
  /// Only for an array whose elements are not structs.
  [[nodiscard]] ElementType element() const { return members_.front().type; }
  [[nodiscard]] std::span<const int> extents() const { return std::span(extents_).first(axes_); }
  [[nodiscard]] std::int64_t size() const { return size_; }
  /// The position of an element, or -1 if `index` is out of range.
  [[nodiscard]] std::int64_t position(std::span<const int> index) const;

  /// The bytes from one position to the next, or one of the special values of strides.hpp.
  [[nodiscard]] std::int64_t stride() const { return stride_; }
  /// The bytes from one index to the next along an axis, unless the storage is separate.
  [[nodiscard]] std::int64_t step(int axis) const;
  /// The spare elements align separate components, and keep them from competing for the same cache sets.
  [[nodiscard]] std::int64_t capacity() const { return round_up(size_, cache_line_bytes) + cache_line_bytes; }
  [[nodiscard]] bool is_packed() const { return stride_ == element_bytes_; }

  /// Where the number at byte `offset` of an element is, in bytes from the first element.
  [[nodiscard]] std::int64_t place_of(std::int64_t position, int offset, int bytes) const {
    if (stride_ < 0) return stepped_place_of(position) + offset;
    return stride_ != 0 ? position * stride_ + offset : offset * capacity() + position * bytes;
  }

 protected:
  /// The shape starts packed.
  ArrayShape(ElementLayout element, std::span<const int> extents);

  [[nodiscard]] std::int64_t stepped_place_of(std::int64_t position) const;
  /// The range of bytes that the elements span, relative to the first element.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> reach() const;
  [[nodiscard]] bool overlaps_itself() const;

  std::vector<Member> members_;
  int element_bytes_;
  int axes_;
  std::array<int, max_axes> extents_{};
  std::int64_t size_ = 1;
  std::int64_t stride_;
  std::array<std::int64_t, max_axes> steps_{};  // only if the stride is negative
};

}  // namespace lacuna::detail
