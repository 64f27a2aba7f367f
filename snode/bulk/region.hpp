// Boxes of cells, and the rows that two of them share. What is constexpr here runs on the GPU too.
#pragma once

#include <algorithm>
#include <utility>

#include "snode/structure/structure.hpp"

namespace lacuna::detail {

/// Like Cell, but wide enough to count from another layout's origin, and to name the end of an unbounded node.
using Point = std::array<std::int64_t, max_axes>;

constexpr std::int64_t floor_divide(std::int64_t value, int divisor) {
  if ((divisor & (divisor - 1)) == 0) return value >> lowest_bit(static_cast<unsigned>(divisor));
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

template <class Integer, class Coordinate>
constexpr std::array<Integer, max_axes> for_axes(Coordinate coordinate) {
  static_assert(max_axes == 4);
  return {static_cast<Integer>(coordinate(0)), static_cast<Integer>(coordinate(1)), static_cast<Integer>(coordinate(2)),
          static_cast<Integer>(coordinate(3))};
}

constexpr Point widen(const Cell& cell) {
  return for_axes<std::int64_t>([&](int axis) { return cell[axis]; });
}
constexpr Cell narrow(const Point& point) {
  return for_axes<int>([&](int axis) { return point[axis]; });
}

/// The offset that converts coordinates that count from the origin of `from` to count from the origin of `to`.
inline Point offset_between(const NodeInfo& from, const NodeInfo& to) {
  return for_axes<std::int64_t>([&](int axis) { return std::int64_t{from.origin[axis]} - to.origin[axis]; });
}

/// How many cells of the lower node lie in one of the upper.
inline Cell span_of(const NodeInfo& upper, const NodeInfo& lower) {
  return for_axes<int>([&](int axis) { return lower.size[axis] / upper.size[axis]; });
}

/// Takes cell `p` to `floor((p + before) / factors) + after`.
struct Coarsening {
  Point before{};
  Cell factors{1, 1, 1, 1};
  Point after{};

  [[nodiscard]] constexpr std::int64_t apply(std::int64_t coordinate, int axis) const {
    return floor_divide(coordinate + before[axis], factors[axis]) + after[axis];
  }
};

/// The cells from `begin` up to but not including `end`. They are numbered with the last axis running fastest.
struct Region {
  Point begin{};
  Point end{1, 1, 1, 1};

  /// A node's cells, from its origin.
  static Region of(const NodeInfo& node) {
    return {widen(node.low), for_axes<std::int64_t>([&](int axis) { return std::int64_t{node.high[axis]} + 1; })};
  }

  static constexpr Region of(const Cell& cell) { return at(widen(cell), {1, 1, 1, 1}); }

  static constexpr Region at(const Point& first, const Cell& extents) {
    return {first, for_axes<std::int64_t>([&](int axis) { return first[axis] + extents[axis]; })};
  }

  /// One of the equal boxes that fill space, with a corner at 0.
  static constexpr Region tile(const Point& index, const Cell& extents) {
    return at(for_axes<std::int64_t>([&](int axis) { return index[axis] * extents[axis]; }), extents);
  }

  /// The indices of the tiles that overlap this region, which is not empty.
  [[nodiscard]] constexpr Region tiles(const Cell& extents) const {
    return {for_axes<std::int64_t>([&](int axis) { return floor_divide(begin[axis], extents[axis]); }),
            for_axes<std::int64_t>([&](int axis) { return floor_divide(end[axis] - 1, extents[axis]) + 1; })};
  }

  [[nodiscard]] constexpr Region operator&(const Region& other) const {
    return {for_axes<std::int64_t>([&](int axis) { return std::max(begin[axis], other.begin[axis]); }),
            for_axes<std::int64_t>([&](int axis) { return std::min(end[axis], other.end[axis]); })};
  }

  [[nodiscard]] constexpr Region operator+(const Point& offset) const {
    return {for_axes<std::int64_t>([&](int axis) { return begin[axis] + offset[axis]; }),
            for_axes<std::int64_t>([&](int axis) { return end[axis] + offset[axis]; })};
  }

  [[nodiscard]] constexpr std::int64_t extent(int axis) const { return end[axis] - begin[axis]; }
  [[nodiscard]] constexpr std::int64_t volume() const { return extent(0) * extent(1) * extent(2) * extent(3); }
  [[nodiscard]] constexpr bool empty() const { return std::min({extent(0), extent(1), extent(2), extent(3)}) <= 0; }

  [[nodiscard]] constexpr bool contains(const Region& other) const {
    bool inside = true;
    for (int axis = 0; axis < max_axes; ++axis)
      inside &= begin[axis] <= other.begin[axis] && other.end[axis] <= end[axis];
    return inside;
  }

  [[nodiscard]] constexpr bool contains(const Point& point) const { return contains(at(point, {1, 1, 1, 1})); }

  [[nodiscard]] constexpr std::int64_t index_of(const Point& point) const {
    std::int64_t index = 0;
    for (int axis = 0; axis < max_axes; ++axis) index = index * extent(axis) + (point[axis] - begin[axis]);
    return index;
  }

  [[nodiscard]] constexpr Point point_at(std::int64_t index) const {
    Point point = begin;
    for (int axis = max_axes - 1; index > 0; index /= extent(axis--)) point[axis] += index % extent(axis);
    return point;
  }

  template <class Visit>
  constexpr void for_each(Visit visit) const {
    for (std::int64_t i = begin[0]; i < end[0]; ++i) {
      for (std::int64_t j = begin[1]; j < end[1]; ++j) {
        for (std::int64_t k = begin[2]; k < end[2]; ++k) {
          for (std::int64_t l = begin[3]; l < end[3]; ++l) visit(Point{i, j, k, l});
        }
      }
    }
  }
};

/// The cells of a region that lies inside two other regions, as the longest runs that are consecutive in both.
class Rows {
 public:
  constexpr Rows(const Region& cells, const Region& a, const Region& b)
      : a_(cells, a), b_(cells, b), counts_{cells.extent(0), cells.extent(1), cells.extent(2), cells.extent(3)} {
    for (int axis = max_axes - 1; axis >= 0; --axis) {
      length_ *= std::exchange(counts_[axis], 1);
      if (cells.extent(axis) != a.extent(axis) || cells.extent(axis) != b.extent(axis)) break;
    }
  }

  [[nodiscard]] constexpr std::int64_t length() const { return length_; }

  /// Calls `visit(index in a, index in b)` with the first cell of each row.
  template <class Visit>
  constexpr void for_each(Visit visit) const {
    for (std::int64_t i = 0; i < counts_[0]; ++i) {
      for (std::int64_t j = 0; j < counts_[1]; ++j) {
        for (std::int64_t k = 0; k < counts_[2]; ++k) visit(a_.index(i, j, k), b_.index(i, j, k));
      }
    }
  }

 private:
  struct Numbering {
    constexpr Numbering(const Region& cells, const Region& whole)
        : first(whole.index_of(cells.begin)),
          strides{whole.extent(1) * whole.extent(2) * whole.extent(3), whole.extent(2) * whole.extent(3),
                  whole.extent(3)} {}

    [[nodiscard]] constexpr std::int64_t index(std::int64_t i, std::int64_t j, std::int64_t k) const {
      return first + i * strides[0] + j * strides[1] + k * strides[2];
    }

    std::int64_t first;
    std::array<std::int64_t, max_axes - 1> strides;
  };

  Numbering a_;
  Numbering b_;
  Point counts_;
  std::int64_t length_ = 1;
};

}  // namespace lacuna::detail
