#pragma once

#include <lacuna/io/image.hpp>
#include <lacuna/sparse/sparse_matrix.hpp>

namespace lacuna::cli {

/// Draws a matrix of single numbers on white, at most 1024 pixels a side. Positive entries are blue, negative ones red,
/// stored zeros grey and those that are not finite black. Where several share a pixel, the largest shows.
Image draw_pattern(const SparseMatrix<double>& a);

}  // namespace lacuna::cli
