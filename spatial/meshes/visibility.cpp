#include "spatial/meshes/visibility.hpp"

#include <lacuna/numerics/random.hpp>
#include <lacuna/runtime/launch/kernel.hpp>
#include <lacuna/runtime/trace/parallel.hpp>

#include "spatial/meshes/orientation.hpp"
#include "spatial/meshes/raycast.hpp"

namespace lacuna::detail::meshes {

std::vector<Escapes> count_escapes(Context& context, const TriangleMesh& mesh, const Pieces& pieces) {
  std::vector<Escapes> escapes(pieces.list.size());
  std::vector<Eigen::Vector2i> starts;  // a triangle and its piece
  for (int index = 0; index < std::ssize(escapes); ++index) {
    const std::vector<int>& own = pieces.list[index].triangles;
    const std::size_t rays = std::min<std::size_t>(16 * own.size(), 256);
    escapes[index].rays = static_cast<int>(rays);
    for (std::size_t ray = 0; ray < rays; ++ray) starts.emplace_back(own[ray * own.size() / rays], index);
  }
  std::vector<Eigen::Vector3i> triangles(mesh.elements.size());
  for (int index = 0; index < std::ssize(triangles); ++index) triangles[index] = pieces.triangle(index);

  const SearchedMesh<double> search(context, {context, mesh.points}, {context, triangles});
  const Array<Eigen::Vector2i> list(context, starts);
  const Array<Eigen::Vector2i> counts(context, escapes.size());
  kernel(context, "(mesh visibility)", [&] {
    parallel_for(2 * list.extent(0), [&](Int sample) {
      const Index<2> start = list[sample / 2];
      const Bool is_front = sample % 2 == 0;
      const Triangle<double> triangle = search.triangle(start[0]);
      const Vector<double, 3> away = select(is_front, 1.0, -1.0) * normal_of(triangle);
      Random random(0, sample / 2);
      Vector<double, 3> direction;
      for (int axis = 0; axis < 3; ++axis) direction[axis] = random.normal<double>();
      direction *= select(dot(direction, away) < 0, -1.0, 1.0);
      const Vector<double, 3> origin = center_of(triangle) + hairline * away;
      if_(raycast<double>(search, origin, direction, infinity<double>).triangle < 0,
          [&] { counts[start[1]] += Index<2>(cast<int>(is_front), cast<int>(!is_front)); });
    });
  })();
  for (std::size_t index = 0; const Eigen::Vector2i& count : counts.to_vector()) {
    escapes[index].front = count[0];
    escapes[index++].back = count[1];
  }
  return escapes;
}

}  // namespace lacuna::detail::meshes
