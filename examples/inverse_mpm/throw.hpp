#pragma once

#include "examples/mpm/simulation.hpp"

namespace inverse_mpm {

namespace lc = lacuna;

/// A cube of jelly is thrown, hits the floor and bounces. How far from a target does its center end?
class Throw {
 public:
  struct Outcome {
    float loss;                ///< the square of that distance
    Eigen::Vector3f gradient;  ///< by the velocity at the start
  };

  Throw(lc::Context& context, float side, int steps, const Eigen::Vector3f& target);

  /// Both run the whole flight from the start. The second keeps at most `states` of its states.
  void fly(const Eigen::Vector3f& velocity);
  Outcome differentiate(const Eigen::Vector3f& velocity, int states = 32);
  /// Lowers the loss from `velocity` on, and returns the best velocity. Calls `report` with each iterate.
  Eigen::Vector3f aim(const Eigen::Vector3f& velocity, int iterations,
                      const std::function<void(const Eigen::Vector3f& velocity, double loss)>& report);

  [[nodiscard]] const mpm::Particles& particles() const { return simulation_.particles; }
  [[nodiscard]] float loss() const { return loss_.read(); }

  // For those who measure it.
  std::int64_t steps_run = 0;
  std::int64_t tape_bytes = 0;

 private:
  void fly_from_start(int states);

  lc::Context& context_;
  int steps_;
  Eigen::Vector3f target_;
  mpm::Simulation simulation_;
  lc::Array<Eigen::Vector3f> start_;
  lc::Scalar<Eigen::Vector3f> velocity_;
  lc::Scalar<float> loss_;
};

}  // namespace inverse_mpm
