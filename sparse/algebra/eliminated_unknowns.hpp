#pragma once

#include <memory>
#include <span>
#include <vector>

namespace lacuna::detail {

/// The unknowns that were eliminated from a matrix, each with the value that it was given, or 0 if it was given none.
/// Their columns are gone, so the matrix can no longer tell what another value would add to a right-hand side.
class EliminatedUnknowns {
 public:
  /// These unknowns together with `fixed`. With no `values`, each new unknown has the value 0.
  template <class T>
  [[nodiscard]] EliminatedUnknowns with(std::span<const int> fixed, std::span<const T> values) const;
  [[nodiscard]] EliminatedUnknowns with(const EliminatedUnknowns& other) const;

  [[nodiscard]] bool has_any_of(std::span<const int> fixed) const;

  /// Throws UsageError if a lost column would have to add something to `b`. It adds nothing if the unknown's value
  /// stays 0, or if the unknown is listed again for the same `b`, like the corner between two boundaries.
  template <class T>
  void require_no_lost_column(std::span<const int> fixed, std::span<const T> values, std::span<const T> b) const;

 private:
  struct Entry {
    int unknown;
    double value;
  };

  [[nodiscard]] std::span<const Entry> entries() const { return entries_ ? *entries_ : std::span<const Entry>(); }
  [[nodiscard]] const Entry* find(int unknown) const;
  [[nodiscard]] EliminatedUnknowns joined(std::vector<Entry> more) const;

  std::shared_ptr<const std::vector<Entry>> entries_;  // sorted; null if there are none
};

}  // namespace lacuna::detail
