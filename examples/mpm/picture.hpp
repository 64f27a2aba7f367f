#pragma once

#include <Eigen/Core>

#include <vector>

#include <lacuna/io/image.hpp>

namespace mpm {

/// The particles and their shadows on the floor, seen from the front and a little above, in the colors of their cubes.
lacuna::Image draw(const std::vector<Eigen::Vector3f>& positions, const std::vector<int>& cubes);

}  // namespace mpm
