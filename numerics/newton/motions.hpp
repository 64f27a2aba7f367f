// Ways for each body to move downhill, by the forces that Bodies last found. Each gives nothing if no body has a slope.
#pragma once

#include <functional>
#include <optional>

#include "numerics/newton/bodies.hpp"

namespace lacuna::detail::energy {

/// Both functions take the distance that each body has come, and give a field. They refer to the Bodies.
struct Motion {
  std::function<Eigen::MatrixXd(const Eigen::VectorXd&)> displacement;
  /// Its largest magnitude is about 1 in a body that has a slope, and 0 in any other.
  std::function<Eigen::MatrixXd(const Eigen::VectorXd&)> velocity;
};

/// Along a field, or against it.
template <class T>
std::optional<Motion> straight_motion(const Bodies<T>& bodies, Eigen::MatrixXd direction);

/// `positions` is a field.
template <class T>
std::optional<Motion> translation(const Bodies<T>& bodies, const Eigen::MatrixXd& positions);

/// About each body's centroid, for nodes of two or three components.
template <class T>
std::optional<Motion> rotation(const Bodies<T>& bodies, const Eigen::MatrixXd& positions);

}  // namespace lacuna::detail::energy
