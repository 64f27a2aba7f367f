// The surface by marching cubes. The volume and the area are sums over the same facets that make up the mesh.
#include <Eigen/Geometry>

#include <cmath>

#include <lacuna/numerics/scan.hpp>

#include "spatial/level_sets/band.hpp"
#include "spatial/level_sets/crossings.hpp"
#include "spatial/level_sets/cube_cases.hpp"

namespace lacuna::detail {
namespace level_sets {
namespace {

/// The cubes of cells that the surface passes through. Each is named by its lowest cell.
template <class T, int Axes>
class SurfaceCubes {
 public:
  SurfaceCubes(std::string_view operation, const Field<T, Axes>& phi, const BandOptions& options)
      : band_(operation, phi, options, {.scratch = false}),
        context_(band_.context),
        cases_(context_, {1 << corners, case_columns}, cube_cases(Axes)) {
    band_.load(phi);
    crossings_.prepare();
    Layout<Axes> layout;
    number_ = layout.root().hash().bitmasked(block_side).template place<int>("number of a cube");
    tree_ = finalize_for_tape(layout, context_);
    band_.sweep("level_set_cubes", [&](const Cell& cell) {
      const Int found = case_at(cell);
      if_(found != 0 && found != (1 << corners) - 1, [&] { activate(number_.node(), cell); });
    });
    const int count = number_cells(number_);
    cells_ = Array<Eigen::Vector<int, Axes>>(context_, count, {.name = "cubes of a surface"});
    case_ = Array<int>(context_, count, {.name = "cubes of a surface"});
    vertices_ = Array<Eigen::Vector<double, Axes>, 2>(context_, {count, Axes}, band_.array_options(phi.name().c_str()));
    numbers_ = Array<int, 2>(context_, {count, corners - 1}, {.name = "cubes of a surface"});
    const auto list = [&](Cell cell) {
      const Int cube = number_[cell];
      cells_[cube] = cell;
      case_[cube] = case_at(cell);
      for (int corner = 0; corner < corners - 1; ++corner) numbers_(cube, corner) = number_[corner_of(cell, corner)];
    };
    kernel(context_, "level_set_cubes", [&] { for_each(number_, list, {.independent = true}); })();
    kernel(context_, "level_set_vertices", [&] {
      for_each(vertices_, [&](Int cube, Int axis) {
        if_(owns_vertex(cube, axis) != 0,
            [&] { vertices_(cube, axis) = crossings_.on_edge(cells_[cube], axis, (case_[cube] & 1) != 0); });
      });
    })();
  }

  /// In a kernel. The volume is the flux of x through the facets.
  [[nodiscard]] Double total(BodyMeasure what) const {
    Double sum = 0.0;
    for_each(cells_, [&](Int cube) {
      // Any origin gives the same flux, and a near one loses the fewest digits.
      const Double x = cast<double>(cells_[cube][0]) - cast<double>(cells_[0][0]);
      Double part = 0.0;
      for_range(0, cases_(case_[cube], 0), [&](Int facet) {
        std::array<Vector<double, Axes>, Axes> vertices;
        Double mean_x = x;
        for (int k = 0; k < Axes; ++k) {
          vertices[k] = vertex_on(cube, edge_of(cube, facet, k));
          mean_x += vertices[k][0] / Axes;
        }
        const Vector<double, Axes> normal = scaled_normal(vertices);
        part += what == BodyMeasure::volume ? mean_x * normal[0] : normal.norm();
      });
      sum += part;
    });
    return sum * number_argument<double>(std::pow(band_.cell_size, what == BodyMeasure::volume ? Axes : Axes - 1));
  }

  /// A cube owns the vertices on the edges from its lowest cell.
  [[nodiscard]] Mesh<Axes> mesh() const {
    const Array<int> first_point(context_, cells_.size());
    const Array<int> first_facet(context_, cells_.size());
    kernel(context_, "level_set_count", [&] {
      for_each(cells_, [&](Int cube) {
        first_point[cube] = owned_before(cube, Axes);
        first_facet[cube] = cases_(case_[cube], 0);
      });
    })();
    const Array<Eigen::Vector3d> points(context_, exclusive_scan(first_point, first_point),
                                        band_.array_options("points of a surface"));
    const Array<Eigen::Vector<int, Axes>> facets(context_, exclusive_scan(first_facet, first_facet));

    const auto add_points = [&](Int cube) {
      for (int axis = 0; axis < Axes; ++axis) {
        if_(owns_vertex(cube, axis) != 0, [&] {
          Vector<double, 3> point = Vector<double, 3>::Zero();
          point.head<Axes>() = cast<double>(cells_[cube]) + Vector<double, Axes>(vertices_(cube, axis));
          points[first_point[cube] + owned_before(cube, axis)] = point * number_argument<double>(band_.cell_size);
        });
      }
    };
    const auto add_facets = [&](Int cube) {
      for_range(0, cases_(case_[cube], 0), [&](Int facet) {
        Index<Axes> vertices;
        for (int k = 0; k < Axes; ++k) {
          const Int edge = edge_of(cube, facet, k);
          const Int owner = owner_of(cube, edge);
          vertices[k] = first_point[owner] + owned_before(owner, edge & 3);
        }
        facets[first_facet[cube] + facet] = vertices;
      });
    };
    kernel(context_, "level_set_mesh", [&] {
      for_each(cells_, add_points, {.independent = true});
      for_each(cells_, add_facets, {.independent = true});
    })();
    return {points.to_vector(), facets.to_vector()};
  }

  [[nodiscard]] Context& context() const { return context_; }

 private:
  using Cell = Index<Axes>;
  static constexpr int corners = 1 << Axes;

  [[nodiscard]] static Cell corner_of(Cell cell, const auto& corner) {
    for (int axis = 0; axis < Axes; ++axis) cell[axis] += corner >> axis & 1;
    return cell;
  }

  [[nodiscard]] Int case_at(const Cell& cell) const {
    Int found = 0;
    for (int corner = 0; corner < corners; ++corner)
      found |= select(crossings_.is_in_body(corner_of(cell, corner)), 1 << corner, 0);
    return found;
  }

  [[nodiscard]] Int edge_of(const Int& cube, const Int& facet, int k) const {
    return cases_(case_[cube], 1 + Axes * facet + k);
  }

  /// 1 or 0.
  [[nodiscard]] Int owns_vertex(const Int& cube, const Int& axis) const {
    return (case_[cube] ^ case_[cube] >> (1 << axis)) & 1;
  }

  [[nodiscard]] Int owned_before(const Int& cube, const Int& end_axis) const {
    Int count = 0;
    for (int axis = 0; axis < Axes; ++axis) count += select(axis < end_axis, owns_vertex(cube, axis), 0);
    return count;
  }

  [[nodiscard]] Int owner_of(const Int& cube, const Int& edge) const { return numbers_(cube, edge >> 2); }

  /// From the cube's lowest cell.
  [[nodiscard]] Vector<double, Axes> vertex_on(const Int& cube, const Int& edge) const {
    return cast<double>(corner_of(Cell::Zero(), edge >> 2)) +
           Vector<double, Axes>(vertices_(owner_of(cube, edge), edge & 3));
  }

  /// It points out, and its length is the facet's area.
  [[nodiscard]] static Vector<double, Axes> scaled_normal(const std::array<Vector<double, Axes>, Axes>& vertices) {
    const Vector<double, Axes> side = vertices[1] - vertices[0];
    if constexpr (Axes == 2) {
      return {side[1], -side[0]};
    } else {
      return 0.5 * side.cross(vertices[2] - vertices[0]);
    }
  }

  Band<T, Axes> band_;
  Crossings<T, Axes> crossings_{band_};
  Context& context_;
  Array<int, 2> cases_;
  Field<int, Axes> number_;
  std::shared_ptr<Tree<Axes>> tree_;

  // By the number of a cube.
  Array<Eigen::Vector<int, Axes>> cells_;
  Array<int> case_;
  Array<int, 2> numbers_;                           // of the cubes whose lowest cells are its corners
  Array<Eigen::Vector<double, Axes>, 2> vertices_;  // on the edges that it owns, from its lowest cell
};

std::string_view name_of(BodyMeasure what) { return what == BodyMeasure::volume ? "enclosed_volume" : "surface_area"; }

}  // namespace
}  // namespace level_sets

template <class T, int Axes>
double LevelSets<T, Axes>::measure(const Phi& phi, BodyMeasure what, const BandOptions& options) {
  const level_sets::SurfaceCubes<T, Axes> cubes(level_sets::name_of(what), phi, options);
  return kernel(cubes.context(), std::string(level_sets::name_of(what)), [&] { return cubes.total(what); })();
}

template <class T, int Axes>
void LevelSets<T, Axes>::measure(const Phi& phi, BodyMeasure what, const Scalar<T>& result,
                                 const BandOptions& options) {
  const level_sets::SurfaceCubes<T, Axes> cubes(level_sets::name_of(what), phi, options);
  kernel(cubes.context(), std::string(level_sets::name_of(what)),
         [&] { result.value() = cast<T>(cubes.total(what)); })();
}

template <class T, int Axes>
Mesh<Axes> LevelSets<T, Axes>::to_mesh(const Phi& phi, const BandOptions& options) {
  return level_sets::SurfaceCubes<T, Axes>("to_mesh", phi, options).mesh();
}

#define LACUNA_SURFACE(T, Axes)                                                                             \
  template double LevelSets<T, Axes>::measure(const Phi&, BodyMeasure, const BandOptions&);                 \
  template void LevelSets<T, Axes>::measure(const Phi&, BodyMeasure, const Scalar<T>&, const BandOptions&); \
  template Mesh<Axes> LevelSets<T, Axes>::to_mesh(const Phi&, const BandOptions&);
LACUNA_EACH_LEVEL_SET(LACUNA_SURFACE)

}  // namespace lacuna::detail
