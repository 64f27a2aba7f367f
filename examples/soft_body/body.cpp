#include "examples/soft_body/body.hpp"

#include <stdexcept>

#include "examples/soft_body/shapes.hpp"

namespace soft_body {
namespace {

constexpr double gravity = 9.81;

}  // namespace

RestShapes::RestShapes(lc::Context& context, const lc::TetrahedralMesh& mesh) {
  std::vector<Eigen::Matrix3d> inverse_edges;
  std::vector<double> sizes;
  for (const Eigen::Vector4i& corners : mesh.elements) {
    Eigen::Matrix3d edges;
    for (int k = 0; k < 3; ++k) edges.col(k) = mesh.points[corners[k + 1]] - mesh.points[corners[0]];
    inverse_edges.emplace_back(edges.inverse());
    sizes.push_back(std::abs(edges.determinant()) / 6);
  }
  inverses = lc::Array<Eigen::Matrix3d>(context, inverse_edges);
  volumes = lc::Array<double>(context, sizes);
}

Body::Body(lc::Context& context, const lc::TetrahedralMesh& mesh, const Material& material)
    : positions(context, mesh.points, {.name = "positions", .differentiable = true}),
      log_stiffness(context, {.name = "stiffness", .differentiable = true}),
      energy_(context, positions) {
  const lc::Array<Eigen::Vector4i> tetrahedra(context, mesh.elements);
  const RestShapes rest(context, mesh);
  energy_.add_term(
      "solid", tetrahedra, [=, log_stiffness = log_stiffness](lc::Int e, const lc::Matrix<double, 3, 4>& corners) {
        const double nu = material.poisson_ratio;
        const lc::Double mu = lc::exp(log_stiffness.value()) / (2 * (1 + nu));
        const lc::Double elastic = neo_hookean(rest.deformation(e, corners), mu, mu * (2 * nu / (1 - 2 * nu)));
        return rest.volumes[e] * (elastic + material.density * gravity * corners.row(1).mean());
      });

  std::vector<bool> is_used(mesh.points.size());
  for (const Eigen::Vector4i& corners : mesh.elements) {
    for (const int point : corners) is_used[point] = true;
  }
  std::vector<int> held;
  for (int point = 0; point < std::ssize(mesh.points); ++point) {
    if (mesh.points[point].x() <= material.clamped_length || !is_used[point]) held.push_back(point);
  }
  energy_.fix(held);
}

int Body::sag() const {
  const lc::MinimizeReport report = lc::minimize(energy_, {.tolerance = 0, .step_tolerance = 1e-10});
  if (!report.ok()) throw std::runtime_error(report.message);
  return report.iterations;
}

double share_of_beam_theory(lc::Context& context, int cells) {
  constexpr int slenderness = 10;
  constexpr double side = 1.0 / slenderness;
  constexpr double young = 2e9;
  const Material material{.poisson_ratio = 0};  // so that the clamp does not stiffen it
  const lc::TetrahedralMesh mesh = box({1, side, side}, {slenderness * cells, cells, cells});
  const Body body(context, mesh, material);
  body.log_stiffness.write(std::log(young));
  body.sag();
  const int tip = static_cast<int>(mesh.points.size()) - 1;
  const double sag = mesh.points[tip].y() - body.positions.read(tip).y();

  const double load = material.density * gravity * side * side;
  const double bending = load / (8 * young * std::pow(side, 4) / 12);
  const double shear = load / (2 * 5.0 / 6 * young / 2 * side * side);
  return sag / (bending + shear);
}

lc::OptimizeReport fit_stiffness(lc::Context& context, const Body& body, const lc::Array<Eigen::Vector3d>& target,
                                 lc::OptimizeOptions options) {
  lc::Scalar<double> misfit;
  const auto compare = [&] {
    body.sag();
    const lc::Array<Eigen::Vector3d> miss = body.positions - target;
    misfit = lc::dot(miss, miss) / static_cast<double>(target.size());
  };
  options.keep_changes = true;  // each sag starts from the last shape
  const double guess = body.log_stiffness.read();
  return lc::optimize(context, compare, misfit, {lc::bounded(body.log_stiffness, guess - 2.5, guess + 2.5)}, options);
}

}  // namespace soft_body
