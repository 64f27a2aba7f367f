// An expression computes only active cells. But much of a level set's body lies in inactive ones, which read as its
// interior. So a level set that is assigned an expression of another takes those cells from it, and its cell size.
#pragma once

#include <optional>

#include "numerics/expressions/term.hpp"
#include "snode/structure/structure.hpp"

namespace lacuna::detail::expressions {

class InteriorSource {
 public:
  /// Empty unless the target is a level set and the expression has one, on another node. An expression that reads the
  /// target's own node leaves its interior alone. Throws UsageError if several of its fields have interior cells.
  static std::optional<InteriorSource> find(const char* operation, const FieldHandle& target, const Term& term);

  /// In a kernel: a fault if the expression would bring the interior outside.
  void check(const Term& term) const;
  /// Call this once the target has its active cells.
  void copy() const;

 private:
  InteriorSource(const char* operation, FieldHandle target, FieldHandle source, std::optional<Cell> inside)
      : operation_(operation), target_(std::move(target)), source_(std::move(source)), inside_(inside) {}

  const char* operation_;
  FieldHandle target_;
  FieldHandle source_;
  std::optional<Cell> inside_;  // one of the source's interior cells
};

}  // namespace lacuna::detail::expressions
