// As-rigid-as-possible deformation (Sorkine and Alexa, 2007): the ends of a tube are moved, and the rest follows so
// that the triangles around each vertex turn as nearly as they can like one rigid body. One factor serves all of it.
#include <numbers>

#include "examples/canvas.hpp"
#include "examples/job.hpp"

namespace {

namespace lc = lacuna;
using Eigen::Matrix3d;
using Eigen::Vector3d;
using Points = lc::Array<Vector3d>;
using Square = lc::Matrix<double, 3, 3>;

constexpr double pi = std::numbers::pi;
constexpr double length = 1.4;
constexpr double radius = 0.09;
constexpr int around = 16;  // With many more points in a ring, the wall is so limp that the tube kinks.

/// Rings of points along the x axis, with its middle at the origin.
lc::TriangleMesh tube(int rings) {
  lc::TriangleMesh mesh;
  for (int ring = 0; ring < rings; ++ring) {
    for (int n = 0; n < around; ++n) {
      const double angle = 2 * pi * (n + ring / 2.0) / around;
      mesh.points.emplace_back(length * (ring / (rings - 1.0) - 0.5), radius * std::cos(angle),
                               radius * std::sin(angle));
      const int here = ring * around + n;
      const int next = ring * around + (n + 1) % around;
      if (ring + 1 == rings) continue;
      mesh.elements.emplace_back(here, next, here + around);
      mesh.elements.emplace_back(next, next + around, here + around);
    }
  }
  return mesh;
}

/// Where a point goes if the tube is bent into an arc of this angle, as an elastic rod is by a pure moment.
Vector3d on_arc(const Vector3d& point, double angle) {
  const double arc_radius = length / angle;
  return Eigen::AngleAxisd(-point.x() / arc_radius, Vector3d::UnitZ()) *
             Vector3d(0, arc_radius + point.y(), point.z()) -
         Vector3d(0, arc_radius - 0.5, 0);
}

void run(lc::Context& context, const examples::Job& job) {
  const int rings = 2 * job.size + 1;
  lc::TriangleMesh mesh = tube(rings);
  const int count = around * rings;
  const Points rest(context, mesh.points);
  const lc::Array<Eigen::Vector3i> triangles(context, mesh.elements);
  const auto corners_in = [&](const Points& points, const lc::Int& t) {
    Square corners;
    for (int k = 0; k < 3; ++k) corners.col(k) = points[triangles[t][k]];
    return corners;
  };

  // The cotangent Laplacian. Each triangle also keeps its corners times its own part of that.
  const lc::MatrixBuilder<double> laplacian(context, count, count);
  const lc::Array<Matrix3d> pulls(context, triangles.size(0));
  lc::kernel(context, "assemble", [&] {
    lc::for_each(triangles, [&](lc::Int t) {
      const Square corners = corners_in(rest, t);
      Square edges;  // opposite each corner
      for (int k = 0; k < 3; ++k) edges.col(k) = corners.col((k + 2) % 3) - corners.col((k + 1) % 3);
      const Square part = edges.transpose() * edges / (2 * edges.col(0).cross(edges.col(1)).norm());
      add_element(laplacian, lc::Index<3>(triangles[t]), part);
      pulls[t] = corners * part;
    });
  })();
  std::vector<int> held;  // two rings at each end, which fix its direction too
  for (int n = 0; n < 2 * around; ++n) held.insert(held.end(), {n, count - 1 - n});
  lc::DirectSolver<double> solver(context, {.method = lc::Factorization::llt, .fixed = held});
  if (const auto report = solver.compute(laplacian.build()); !report.ok()) throw std::runtime_error(report.message);

  // Each vertex takes the rotation that best fits its triangles, and their turned pulls are the next right-hand side.
  const lc::Array<Matrix3d> rotations(context, count);
  const Points load(context, count);
  const auto fit_rotations = lc::kernel(context, "fit rotations", [&](const Points& points) {
    lc::for_each(load, [&](lc::Int n) { rotations[n] = Matrix3d::Zero(), load[n] = Vector3d::Zero(); });
    lc::for_each(triangles, [&](lc::Int t) {
      const Square covariance = corners_in(points, t) * pulls[t].transpose();
      for (int k = 0; k < 3; ++k) rotations[triangles[t][k]] += covariance;
    });
    lc::for_each(rotations, [&](lc::Int n) { rotations[n] = lc::polar(rotations[n]).rotation; });
    lc::for_each(triangles, [&](lc::Int t) {
      const lc::Index<3> vertex = triangles[t];
      const Square turned = (rotations[vertex[0]] + rotations[vertex[1]] + rotations[vertex[2]]) / 3 * pulls[t];
      for (int k = 0; k < 3; ++k) load[vertex[k]] += turned.col(k);
    });
  });

  constexpr double bend = 0.8 * pi;
  const Points ends = lc::gather(rest, lc::Array<int>(context, held));
  Points points = rest;
  for (int iteration = 1; iteration <= job.iterations; ++iteration) {
    std::vector<Vector3d> goals = ends.to_vector();
    for (Vector3d& goal : goals) goal = on_arc(goal, bend * std::min(4.0 * iteration / job.iterations, 1.0));
    fit_rotations(points);
    points = solver.solve(load, Points(context, goals));
  }
  const Vector3d middle =
      lc::sum(points.slice(lc::Axis(0), around * job.size, around * (job.size + 1))).read() / around;
  const double end_height = on_arc({length / 2, 0, 0}, bend).y();
  examples::check("The rise of the arch", middle.y() - end_height, length / bend * (1 - std::cos(bend / 2)), 0.03);

  mesh.points = points.to_vector();
  examples::Canvas canvas;
  canvas.surface(mesh, {80, 150, 230});
  lc::write_png(job.folder / "arch.png", canvas.image);
  lc::write_vtu(job.folder / "arch.vtu",
                {.points = points, .cells = triangles, .point_values = {{"shift", points - rest}}});
  std::printf("Wrote arch.png and arch.vtu in %s\n", job.folder.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run_job(argc, argv, "Bends a tube as rigidly as possible.", "The rings in half of the tube",
                           {24, 3000}, run);
}
