// A convex polygon becomes a fan. Any other goes to the tessellator of GLU, which needs no OpenGL context.
#include <Eigen/Geometry>
#include <GL/glu.h>

#include <deque>
#include <memory>
#include <new>

#include "io/meshes/readers.hpp"

namespace lacuna::detail {
namespace {

Eigen::Vector3d point_of(const MeshNumbers& mesh, int corner) {
  return Eigen::Vector3d(&mesh.coordinates[3 * static_cast<std::size_t>(corner)]);
}

/// Whether the triangles around the first corner all face the way of the whole, so that they cover it just once.
bool is_covered_by_fan(const MeshNumbers& mesh, std::span<const int> polygon) {
  if (polygon.size() == 3) return true;
  const Eigen::Vector3d hub = point_of(mesh, polygon[0]);
  const auto normal_at = [&](std::size_t k) -> Eigen::Vector3d {
    return (point_of(mesh, polygon[k - 1]) - hub).cross(point_of(mesh, polygon[k]) - hub);
  };
  Eigen::Vector3d normal = Eigen::Vector3d::Zero();
  for (std::size_t k = 2; k < polygon.size(); ++k) normal += normal_at(k);
  if (normal.isZero(0)) normal = normal_at(2);  // the halves of a bow tie can cancel
  for (std::size_t k = 2; k < polygon.size(); ++k) {
    if (normal_at(k).dot(normal) < 0) return false;
  }
  return true;
}

class Tessellator {
 public:
  explicit Tessellator(MeshNumbers& mesh) : mesh_(mesh) {
    if (!glu_) throw std::bad_alloc();
    set_callback(GLU_TESS_VERTEX_DATA, &on_corner);
    set_callback(GLU_TESS_COMBINE_DATA, &on_meeting);
    set_callback(GLU_TESS_ERROR_DATA, &on_error);
    set_callback(GLU_TESS_EDGE_FLAG_DATA, &on_edge);  // with this, GLU gives triangles, and no fans or strips
  }

  /// Appends the triangles to the mesh.
  void add(std::span<const int> polygon) {
    // GLU refuses large numbers and loses small ones, so it sees the polygon at the origin with a size near 1.
    hub_ = point_of(mesh_, polygon[0]);
    double size = 0;
    for (const int corner : polygon) size = std::max(size, (point_of(mesh_, corner) - hub_).lpNorm<Eigen::Infinity>());
    if (!std::isfinite(size)) fail<FileError>("a face of the mesh is too large for a double");
    exponent_ = std::ilogb(size);

    corners_.assign(polygon.begin(), polygon.end());
    gluTessBeginPolygon(glu_.get(), this);
    gluTessBeginContour(glu_.get());
    for (std::size_t k = 0; k < polygon.size(); ++k) {
      Eigen::Vector3d place = scaled(point_of(mesh_, polygon[k]) - hub_, -exponent_);
      gluTessVertex(glu_.get(), place.data(), &corners_[k]);
    }
    gluTessEndContour(glu_.get());
    gluTessEndPolygon(glu_.get());
    if (has_failed_) throw std::bad_alloc();
  }

 private:
  static Eigen::Vector3d scaled(const Eigen::Vector3d& vector, int exponent) {
    return vector.unaryExpr([&](double x) { return std::ldexp(x, exponent); });
  }

  template <class Function>
  void set_callback(GLenum which, Function* function) {
    gluTessCallback(glu_.get(), which, reinterpret_cast<void (*)()>(function));
  }

  /// An exception must not pass through GLU's C code.
  void guarded(const auto& work) noexcept {
    try {
      work();
    } catch (const std::bad_alloc&) {
      has_failed_ = true;
    }
  }

  static void on_corner(const int* corner, Tessellator* self) {
    self->guarded([&] { self->mesh_.corners.push_back(*corner); });
  }

  /// Two corners at one place, as at the seam to a hole, merge. Two edges that cross get a new point.
  static void on_meeting(const double* place, int** sources, const float* /*weights*/, int** corner,
                         Tessellator* self) {
    *corner = sources[0];
    if (sources[2] == nullptr) return;
    self->guarded([&] {
      const Eigen::Vector3d point = self->hub_ + scaled(Eigen::Vector3d(place), self->exponent_);
      const auto number = static_cast<int>(count_points(self->mesh_));
      self->mesh_.coordinates.insert(self->mesh_.coordinates.end(), point.begin(), point.end());
      *corner = &self->corners_.emplace_back(number);
    });
  }

  /// With these calls and numbers, the only error is a lack of memory.
  static void on_error(GLenum /*error*/, Tessellator* self) { self->has_failed_ = true; }
  static void on_edge(GLboolean /*is_boundary*/, Tessellator* /*self*/) {}

  MeshNumbers& mesh_;
  std::unique_ptr<GLUtesselator, void (*)(GLUtesselator*)> glu_{gluNewTess(), gluDeleteTess};
  std::deque<int> corners_;  // GLU holds their addresses
  Eigen::Vector3d hub_ = Eigen::Vector3d::Zero();
  int exponent_ = 0;
  bool has_failed_ = false;
};

}  // namespace

MeshNumbers triangulate(Polygons polygons) {
  MeshNumbers mesh{.coordinates = std::move(polygons.coordinates)};
  mesh.corners.reserve(3 * (polygons.corners.size() - 2 * polygons.sizes.size()));
  Tessellator tessellator(mesh);
  std::span<const int> rest = polygons.corners;
  for (const int size : polygons.sizes) {
    const std::span<const int> polygon = rest.first(size);
    rest = rest.subspan(size);
    if (is_covered_by_fan(mesh, polygon)) {
      for (int k = 2; k < size; ++k) mesh.corners.insert(mesh.corners.end(), {polygon[0], polygon[k - 1], polygon[k]});
    } else {
      tessellator.add(polygon);
    }
  }
  return mesh;
}

}  // namespace lacuna::detail
