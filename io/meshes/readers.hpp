// What the readers of meshes share. No reader trusts a count in a header enough to allocate by it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cmath>

#include <lacuna/io/mesh.hpp>

#include "core/text/word_reader.hpp"

namespace lacuna::detail {

/// A surface as a file has it. Each corner is the index of a point.
struct Polygons : MeshNumbers {
  std::vector<int> sizes;  ///< how many of the corners each polygon has; at least 3
};

// Each begins at the start of the file.
Polygons read_obj_polygons(WordReader& file);
Polygons read_off_polygons(WordReader& file);
Polygons read_ply_polygons(WordReader& file);
Polygons read_stl_polygons(WordReader& file);
MeshNumbers read_gmsh(WordReader& file);
MeshNumbers read_medit(WordReader& file);

/// Triangles that cover each polygon and face the same way. Points are added only where a polygon crosses itself.
MeshNumbers triangulate(Polygons polygons);

inline std::int64_t count_points(const MeshNumbers& mesh) { return std::ssize(mesh.coordinates) / 3; }

inline void add_coordinate(const WordReader& file, MeshNumbers& mesh, double coordinate) {
  if (!std::isfinite(coordinate)) file.reject("a coordinate is '{}'", coordinate);
  mesh.coordinates.push_back(coordinate);
  if (count_points(mesh) > INT_MAX) file.reject("there are more points than an int can count");
}

inline double read_coordinate(WordReader& file) {
  return file.to_real<double>(file.require_word("a coordinate"), "a coordinate");
}

inline void read_point(WordReader& file, MeshNumbers& mesh) {
  for (int axis = 0; axis < 3; ++axis) add_coordinate(file, mesh, read_coordinate(file));
}

inline void require_record(WordReader& file) {
  if (!file.next_record()) file.reject("the file is cut short");
}

template <class T>
T read_binary(LineReader& file, std::endian order = std::endian::little) {
  std::array<std::byte, sizeof(T)> bytes{};
  file.read_bytes(bytes.data(), bytes.size());
  if (order != std::endian::native) std::ranges::reverse(bytes);
  return std::bit_cast<T>(bytes);
}

}  // namespace lacuna::detail
