// Meshes and particles with values on them, for viewers.
#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include <lacuna/io/output_values.hpp>

namespace lacuna {

/// Each member has one element for each point or for each cell. It may instead be a table of numbers with two axes and
/// one row for each.
struct MeshOutput {
  /// Finite, with 2 or 3 coordinates.
  OutputValues points;
  /// The corners of each cell, as indices of points from 0. There are 2 for a line, 3 for a triangle, 4 for a
  /// tetrahedron or a quadrilateral, and 8 for a hexahedron. With no cells, the points are particles.
  ///
  /// A quadrilateral's corners go around it. A hexahedron's go around one face, and then around the opposite face in
  /// the same way: (0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), and so on.
  std::optional<OutputValues> cells{};
  /// Whether cells of 4 corners are quadrilaterals. They always are if the points have 2 coordinates.
  bool quadrilaterals = false;
  std::vector<NamedValues> point_values{};
  std::vector<NamedValues> cell_values{};
  /// Red, green, blue and perhaps opacity, as integers up to 255 or as floats up to 1. `to_colors` makes them.
  std::optional<OutputValues> point_colors{};
  std::optional<OutputValues> cell_colors{};
};

/// Saves particles, triangles or quadrilaterals as binary PLY. The file appears whole or not at all. Throws FileError,
/// and UsageError for a member that does not fit the others or that the format cannot hold.
LACUNA_EXPORT void write_ply(const std::filesystem::path& path, const MeshOutput& mesh);

}  // namespace lacuna
