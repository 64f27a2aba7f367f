// The words of a Matrix Market file.
#pragma once

#include <array>
#include <string_view>

#include <lacuna/sparse/matrix_market.hpp>

namespace lacuna::detail {

using Format = MatrixMarketForm::Format;
using Field = MatrixMarketForm::Field;
using Symmetry = MatrixMarketForm::Symmetry;

/// In the order of the enumerators.
inline constexpr std::array<std::string_view, 2> format_words{"coordinate", "array"};
inline constexpr std::array<std::string_view, 3> field_words{"real", "integer", "pattern"};
inline constexpr std::array<std::string_view, 3> symmetry_words{"general", "symmetric", "skew-symmetric"};

/// Why the format does not allow a form, or nothing if it does.
constexpr std::string_view objection_to(const MatrixMarketForm& form) {
  if (form.field != Field::pattern) return {};
  if (form.format == Format::array) return "a pattern cannot be in array format";
  return form.symmetry == Symmetry::skew_symmetric ? "a pattern cannot be skew-symmetric" : "";
}

/// The first row of a column that a file lists. The rest follow from symmetry.
constexpr int first_listed_row(Symmetry symmetry, int column) {
  return symmetry == Symmetry::general ? 0 : column + static_cast<int>(symmetry == Symmetry::skew_symmetric);
}

}  // namespace lacuna::detail
