// The extents of a random loop, arrays that are shaped to suit it, and the forms of index that stay inside them.
#pragma once

#include <lacuna/core/array.hpp>

#include "tests/codegen/random/any_array.hpp"
#include "tests/codegen/random/code.hpp"

namespace lacuna::testing {

using Indices = std::vector<Int>;

/// A box of cells. Loops visit all of it but a margin. Sizes reach the kernel only as extents of arrays, so each round
/// of a trial runs the same code on another length of row.
class Domain {
 public:
  struct Axis {
    int size;
    int low_margin;
    int high_margin;
    int origin;              ///< the loop's coordinate for cell 0
    Array<int> permutation;  ///< of the cells along this axis
  };

  /// The rows of successive rounds are just below, at and just above multiples of the lanes, then very short, then
  /// long.
  static constexpr int rounds = 8;

  Domain(Trial& trial, int axis_count);

  /// Traces a parallel loop. The body gets the cell.
  void for_each_cell(bool independent, const std::function<void(const Indices&)>& body) const;

  std::vector<Axis> axes;
};

/// An array whose extents follow those of a domain.
class ShapedArray {
 public:
  enum class Shape {
    any,
    one_element_a_cell,  ///< so that `own_index` works
  };

  ShapedArray(Trial& trial, const Domain& domain, const std::string& role, Shape shape);

  /// An index inside the array: affine, clamped, periodic, gathered, computed or fixed along each axis.
  [[nodiscard]] Indices any_index(RandomCode& code, const Indices& cell) const;
  /// An index a few steps from the cell, which may be outside the array.
  [[nodiscard]] Indices nearby_index(const Indices& cell) const;
  [[nodiscard]] Bool contains(const Indices& index) const;
  /// An index that differs for every cell, and is the same each time that it is asked for.
  [[nodiscard]] Indices own_index(const Indices& cell) const;

  [[nodiscard]] const AnyArray* operator->() const { return &array_; }

 private:
  enum class Form { affine, mirrored, periodic, gathered, clamped, computed, fixed };

  /// Its extent is `scale` times that of an axis of the domain, plus `extra`.
  struct Axis {
    int follows;
    int scale;  ///< 0 for a fixed extent
    int extra;
    Form own_form;
    int own_offset;
  };

  [[nodiscard]] std::vector<Axis> choose_axes(Shape shape) const;
  [[nodiscard]] std::vector<int> extents() const;
  /// One of those that keep `scale * cell + offset` inside the array, and most often the lowest or the highest.
  [[nodiscard]] int affine_offset(const Axis& axis) const;
  /// For the forms that differ for every cell if the extent allows.
  [[nodiscard]] Int subscript(int axis, Form form, int offset, const Indices& cell) const;
  [[nodiscard]] Int any_subscript(int axis, RandomCode& code, const Indices& cell) const;

  Chooser& choose_;
  const Domain& domain_;
  std::vector<Axis> axes_;
  AnyArray array_;
};

}  // namespace lacuna::testing
