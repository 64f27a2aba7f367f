#include "cli/info/mesh_info.hpp"

#include <Eigen/Geometry>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <lacuna/io/mesh.hpp>

#include "cli/common/console.hpp"
#include "core/fail.hpp"

namespace lacuna::cli {
namespace {

/// The area of a triangle, or the volume of a tetrahedron, whichever way it faces.
template <int Corners>
double measure_of(const Mesh<Corners>& mesh, const Eigen::Vector<int, Corners>& corners) {
  const auto edge = [&](int k) -> Eigen::Vector3d { return mesh.points[corners[k]] - mesh.points[corners[0]]; };
  const Eigen::Vector3d normal = edge(1).cross(edge(2));
  return Corners == 3 ? std::hypot(normal.x(), normal.y(), normal.z()) / 2
                      : std::abs(normal.dot(edge(Corners - 1))) / 6;
}

template <int Corners>
void describe_mesh(const Mesh<Corners>& mesh, const char* element_name, const char* measure_name,
                   const InfoOptions& options) {
  if (!options.image.empty()) detail::fail("--image needs a matrix, and '{}' is a mesh", options.input);
  if (mesh.points.empty()) detail::fail<FileError>("'{}' has no points", options.input);
  double measure = 0;
  for (const auto& corners : mesh.elements) measure += measure_of(mesh, corners);
  Eigen::AlignedBox3d box;
  for (const Eigen::Vector3d& point : mesh.points) box.extend(point);
  const std::vector lowest(box.min().begin(), box.min().end());
  const std::vector highest(box.max().begin(), box.max().end());

  if (options.json) {
    const nlohmann::ordered_json facts{{"points", mesh.points.size()},
                                       {element_name, mesh.elements.size()},
                                       {measure_name, measure},
                                       {"lowest", lowest},
                                       {"highest", highest}};
    return fmt::print("{}\n", facts.dump(2));
  }
  print_row("mesh", "{} points, {} {}", format_count(std::ssize(mesh.points)), format_count(std::ssize(mesh.elements)),
            element_name);
  print_row(measure_name, "{:.9g}", measure);
  print_row("box", "from ({:.9g}) to ({:.9g})", fmt::join(lowest, ", "), fmt::join(highest, ", "));
}

}  // namespace

void describe_triangles(const InfoOptions& options) {
  describe_mesh(read_triangles(options.input), "triangles", "area", options);
}

void describe_tetrahedra(const InfoOptions& options) {
  describe_mesh(read_tetrahedra(options.input), "tetrahedra", "volume", options);
}

}  // namespace lacuna::cli
