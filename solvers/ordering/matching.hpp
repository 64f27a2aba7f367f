#pragma once

#include <vector>

#include "sparse/storage/csr.hpp"

namespace lacuna::detail {

/// A row for each column, such that the product of those entries is largest (Olschowka and Neumaier, 1996; Duff and
/// Koster, 2001).
struct Matching {
  /// A permutation. Where the nonzero entries allow no full matching, the rest is arbitrary.
  std::vector<int> row_of_column;
  /// Whether every column got a nonzero entry.
  bool is_complete = true;
  /// Base-2 logarithms of scales that make the matched entries 1 and no entry larger.
  std::vector<double> row_exponent;
  std::vector<double> column_exponent;
};

Matching match_largest_product(const Csr<double>& a);

}  // namespace lacuna::detail
