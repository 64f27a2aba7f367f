// Kernels over arrays and fields of any type.
#pragma once

#include <lacuna/runtime/trace/var.hpp>

#include "tape/data/datum.hpp"

namespace lacuna::detail {

/// In a kernel: the floats of one element of an array or a field, member by member.
class ErasedElement {
 public:
  ErasedElement(const Datum& datum, Variables index);

  /// Each float, converted to double.
  [[nodiscard]] std::vector<Double> floats() const;
  /// Each takes one number for each of the `floats`.
  void add(std::span<const Double> terms) const;
  void set(std::span<const Double> values) const;

 private:
  /// Calls `write` with the place of each member, and with its numbers in its own type.
  void write_members(std::span<const Double> numbers, void (*write)(Variable place, Variables components)) const;

  std::vector<std::pair<ElementType, Variable>> members_;
};

/// How many floats an element has, and whether any is a `float`.
int count_floats(const Datum& datum);
bool holds_single_precision(const Datum& datum);

/// Launches a kernel that calls `body` for each element of an array or each active cell of a field.
void for_each_element(const Datum& datum, const std::string& name, const std::function<void(Variables index)>& body);

/// Adds at each element or active cell of the target.
void add_to(const Datum& target, const Datum& source);
/// Like `add_to`, but only copies if the target is known to be zero.
void add_to_derivative(const Datum& target, const Datum& source);

/// Tests each element or active cell.
bool is_finite_everywhere(const Datum& datum);

/// The largest difference between two data of one shape, at the elements or active cells of the first. By default the
/// second is zero. NaN wins.
double max_distance(const Datum& datum, const std::optional<Datum>& other = std::nullopt);

/// Whether a field is other than zero at a cell that is inactive in `other`, a tree of the same structure.
bool has_values_outside(const Datum& field, const std::shared_ptr<TreeStorage>& other);

}  // namespace lacuna::detail
