// Geomview's Object File Format: a keyword, the counts, a line for each point, and a line for each face.
#include "io/file_format.hpp"
#include "io/meshes/readers.hpp"

namespace lacuna::detail {
namespace {

/// The keyword is optional, and the counts may share its line or even its word.
std::int64_t read_off_point_count(WordReader& file) {
  require_record(file);
  std::string word = lower_case(file.next_word());
  word.erase(0, off_keyword_length(word));
  if (word.empty()) {
    if (file.is_at_end_of_record()) require_record(file);
    word = lower_case(file.next_word());
  }
  if (word == "binary") file.reject("the OFF file is binary; save it as text");
  return file.to_integer(word, "the number of points", 0, INT_MAX);
}

}  // namespace

Polygons read_off_polygons(WordReader& file) {
  const std::int64_t points = read_off_point_count(file);
  const std::int64_t faces = file.read_integer("the number of faces", 0, INT64_MAX);
  Polygons mesh;
  // Normals and colors may follow on each line.
  for (std::int64_t point = 0; point < points; ++point) {
    require_record(file);
    read_point(file, mesh);
  }
  for (std::int64_t face = 0; face < faces; ++face) {
    require_record(file);
    const auto size = static_cast<int>(file.read_integer("the number of corners", 1, INT_MAX));
    if (size < 3) continue;  // a point or a line
    for (int corner = 0; corner < size; ++corner)
      mesh.corners.push_back(static_cast<int>(file.read_integer("a corner", 0, points - 1)));
    mesh.sizes.push_back(size);
  }
  if (file.next_record()) file.reject("the file is longer than its counts say");
  return mesh;
}

}  // namespace lacuna::detail
