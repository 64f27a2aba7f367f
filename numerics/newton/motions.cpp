#include "numerics/newton/motions.hpp"

#include <Eigen/Geometry>

namespace lacuna::detail::energy {
namespace {

/// The largest magnitude in each body's part of a field.
template <class T>
Eigen::VectorXd max_norms_of(const Bodies<T>& bodies, const Eigen::MatrixXd& field) {
  Eigen::VectorXd max_norms = Eigen::VectorXd::Zero(bodies.count());
  for (Eigen::Index node = 0; node < field.cols(); ++node)
    max_norms[bodies.of(node)] = std::max(max_norms[bodies.of(node)], field.col(node).lpNorm<Eigen::Infinity>());
  return max_norms;
}

template <class T>
Eigen::MatrixXd scaled_by_body(const Bodies<T>& bodies, Eigen::MatrixXd field, const Eigen::VectorXd& factors) {
  for (Eigen::Index node = 0; node < field.cols(); ++node) field.col(node) *= factors[bodies.of(node)];
  return field;
}

Eigen::VectorXd reciprocals_or_zero(const Eigen::VectorXd& numbers) {
  return numbers.unaryExpr([](double number) { return std::isnormal(number) ? 1 / number : 0; });
}

/// From each body's centroid to its nodes, in three dimensions.
template <class T>
Eigen::MatrixXd arms_of(const Bodies<T>& bodies, const Eigen::MatrixXd& positions) {
  Eigen::MatrixXd arms = Eigen::MatrixXd::Zero(3, positions.cols());
  arms.topRows(positions.rows()) = positions;
  Eigen::Matrix4Xd sums = Eigen::Matrix4Xd::Zero(4, bodies.count());
  for (Eigen::Index node = 0; node < arms.cols(); ++node)
    sums.col(bodies.of(node)) += Eigen::Vector3d(arms.col(node)).homogeneous();
  for (Eigen::Index node = 0; node < arms.cols(); ++node) arms.col(node) -= sums.col(bodies.of(node)).hnormalized();
  return arms;
}

/// The field of `axis(node)` x arm.
Eigen::MatrixXd spin(Eigen::MatrixXd arms, const std::function<Eigen::Vector3d(Eigen::Index)>& axis) {
  for (Eigen::Index node = 0; node < arms.cols(); ++node)
    arms.col(node) = axis(node).cross(Eigen::Vector3d(arms.col(node)));
  return arms;
}

/// The unit axis about which each body would start to turn if its nodes had equal masses, or zero.
template <class T>
Eigen::Matrix3Xd axes_of_turning(const Bodies<T>& bodies, const Eigen::MatrixXd& arms, Eigen::Matrix3Xd torques) {
  std::vector<Eigen::Matrix3d> moments(bodies.count(), Eigen::Matrix3d::Zero());
  for (Eigen::Index node = 0; node < arms.cols(); ++node) {
    const Eigen::Vector3d arm = arms.col(node);
    moments[bodies.of(node)] += arm * arm.transpose();
  }
  for (int body = 0; body < bodies.count(); ++body) {
    if (torques.col(body).isZero(0)) continue;
    // The excess keeps the inertia of a straight rod invertible.
    const Eigen::Matrix3d inertia = (1 + 1e-6) * moments[body].trace() * Eigen::Matrix3d::Identity() - moments[body];
    torques.col(body) = (inertia.inverse() * torques.col(body)).stableNormalized();
  }
  return torques;
}

}  // namespace

template <class T>
std::optional<Motion> straight_motion(const Bodies<T>& bodies, Eigen::MatrixXd direction) {
  direction = scaled_by_body(bodies, direction, reciprocals_or_zero(max_norms_of(bodies, direction)));
  const Eigen::VectorXd slopes = bodies.slopes(direction);
  if (slopes.isZero(0)) return std::nullopt;
  const Eigen::MatrixXd velocity = scaled_by_body(bodies, direction, -slopes.cwiseSign());
  return Motion{
      [&bodies, velocity](const Eigen::VectorXd& distances) { return scaled_by_body(bodies, velocity, distances); },
      [velocity](const Eigen::VectorXd& /*distances*/) { return Eigen::MatrixXd(velocity); }};
}

template <class T>
std::optional<Motion> translation(const Bodies<T>& bodies, const Eigen::MatrixXd& positions) {
  Eigen::MatrixXd net_forces = Eigen::MatrixXd::Zero(positions.rows(), positions.cols());
  for (Eigen::Index axis = 0; axis < positions.rows(); ++axis) {
    const Eigen::VectorXd slopes =
        bodies.slopes(Eigen::VectorXd::Unit(positions.rows(), axis).replicate(1, positions.cols()));
    for (Eigen::Index node = 0; node < positions.cols(); ++node) net_forces(axis, node) = -slopes[bodies.of(node)];
  }
  return net_forces.isZero(0) ? std::nullopt : straight_motion(bodies, net_forces);
}

template <class T>
std::optional<Motion> rotation(const Bodies<T>& bodies, const Eigen::MatrixXd& positions) {
  if (positions.rows() != 2 && positions.rows() != 3) return std::nullopt;
  const Eigen::MatrixXd arms = arms_of(bodies, positions);
  const Eigen::VectorXd curvatures = reciprocals_or_zero(max_norms_of(bodies, arms));  // of the farthest node's path
  const Eigen::MatrixXd unit_arms = scaled_by_body(bodies, arms, curvatures);
  Eigen::Matrix3Xd torques = Eigen::Matrix3Xd::Zero(3, bodies.count());
  for (int axis = positions.rows() == 2 ? 2 : 0; axis < 3; ++axis)
    torques.row(axis) = -bodies.slopes(spin(unit_arms, [&](Eigen::Index) { return Eigen::Vector3d::Unit(axis); }));
  if (torques.isZero(0)) return std::nullopt;

  const Eigen::Matrix3Xd axes = axes_of_turning(bodies, unit_arms, torques);
  const auto turned = [&bodies, axes, curvatures](Eigen::MatrixXd field, const Eigen::VectorXd& distances) {
    for (Eigen::Index node = 0; node < field.cols(); ++node) {
      const int body = bodies.of(node);
      if (axes.col(body).isZero(0)) continue;
      field.col(node) =
          Eigen::AngleAxisd(distances[body] * curvatures[body], axes.col(body)) * Eigen::Vector3d(field.col(node));
    }
    return field;
  };
  const Eigen::MatrixXd velocity = spin(unit_arms, [&](Eigen::Index node) { return axes.col(bodies.of(node)); });
  return Motion{
      [turned, arms](const Eigen::VectorXd& distances) -> Eigen::MatrixXd { return turned(arms, distances) - arms; },
      [turned, velocity](const Eigen::VectorXd& distances) { return turned(velocity, distances); }};
}

template std::optional<Motion> straight_motion(const Bodies<float>&, Eigen::MatrixXd);
template std::optional<Motion> straight_motion(const Bodies<double>&, Eigen::MatrixXd);
template std::optional<Motion> translation(const Bodies<float>&, const Eigen::MatrixXd&);
template std::optional<Motion> translation(const Bodies<double>&, const Eigen::MatrixXd&);
template std::optional<Motion> rotation(const Bodies<float>&, const Eigen::MatrixXd&);
template std::optional<Motion> rotation(const Bodies<double>&, const Eigen::MatrixXd&);

}  // namespace lacuna::detail::energy
