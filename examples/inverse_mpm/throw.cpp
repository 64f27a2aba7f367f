#include "examples/inverse_mpm/throw.hpp"

namespace inverse_mpm {

using Eigen::Vector3f;

Throw::Throw(lc::Context& context, float side, int steps, const Vector3f& target)
    : context_(context),
      steps_(steps),
      target_(target),
      simulation_(context, {{.center = {0, side, 0}, .side = side}}, {.differentiable = true}),
      velocity_(context, {.name = "first velocity", .differentiable = true}),
      loss_(context, {.name = "loss", .differentiable = true}) {
  simulation_.advance(0);  // only sorts the particles
  start_ = simulation_.particles.position.clone();
}

void Throw::fly_from_start(int states) {
  const mpm::Particles& particles = simulation_.particles;
  lc::kernel(context_, "launch", [&] {
    lc::for_each(start_, [&](lc::Int n) {
      particles.position[n] = start_[n];
      particles.velocity[n] = velocity_.value();
      particles.velocity_gradient[n] = Eigen::Matrix3f::Zero();
      particles.deformation[n] = Eigen::Matrix3f::Identity();
    });
  })();

  const auto step = [this](int) {
    simulation_.step();
    ++steps_run;
  };
  lc::checkpoint(steps_, step, {.states = states});

  lc::kernel(context_, "miss", [&] {
    lc::Vector<float, 3> sum;
    lc::for_each(start_, [&](lc::Int n) { sum += particles.position[n]; });
    loss_.value() = (sum / lc::cast<float>(start_.extent(0)) - target_).squaredNorm();
  })();
}

void Throw::fly(const Vector3f& velocity) {
  velocity_.write(velocity);
  fly_from_start(/*states=*/1);
}

Throw::Outcome Throw::differentiate(const Vector3f& velocity, int states) {
  velocity_.write(velocity);
  lc::Tape tape(context_);
  tape.record([&] { fly_from_start(states); });
  tape_bytes = tape.bytes_held();
  tape.backward(loss_);
  return {loss_.read(), velocity_.grad().read()};
}

Vector3f Throw::aim(const Vector3f& velocity, int iterations,
                    const std::function<void(const Vector3f&, double)>& report) {
  constexpr double fastest = 5;  // in meters a second along an axis, which keeps the time step stable
  velocity_.write(velocity);
  const auto progress = [&](const lc::OptimizeProgress& now) {
    report(velocity_.read(), now.loss);
    return true;
  };
  // Whatever the status, the velocity is the best one found.
  (void)lc::optimize(context_, [&] { fly_from_start(/*states=*/32); }, loss_, {velocity_},
                     {.lower = -fastest, .upper = fastest, .max_iterations = iterations, .progress = progress});
  return velocity_.read();
}

}  // namespace inverse_mpm
