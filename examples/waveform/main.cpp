// Acoustic waveform inversion: the speed of sound inside a ring of microphones, from what they hear of six pulses.
// Lengths are in cells, and the water around has a speed of 1.
#include <numbers>

#include "examples/job.hpp"

namespace {

namespace lc = lacuna;
using Speed = lc::Array<float, 2>;
using Traces = lc::Array<float, 3>;  // by step, shot and microphone

constexpr double pi = std::numbers::pi;
constexpr int steps = 1200;
constexpr int shots = 6;
constexpr int microphones = 48;  // each eighth one is also the source of a shot

class Tank {
 public:
  Tank(lc::Context& context, int cells)
      : context_(context), cells_(cells), dt_(static_cast<float>(cells) / 640), ring_(context, microphones) {
    for (int n = 0; n < microphones; ++n) {
      const Eigen::Array2d direction(std::cos(2 * pi * n / microphones), std::sin(2 * pi * n / microphones));
      ring_.write(n, (cells * (0.5 + 0.28 * direction)).round().cast<int>());
    }
  }

  [[nodiscard]] Traces listen(const Speed& speed) const {
    const Traces heard(context_, {steps, shots, microphones}, {.differentiable = true});
    // The tape runs these again after this function has returned, so they hold copies of the handles.
    const auto advance = lc::kernel(
        context_, "advance",
        [=, this](lc::Int step, lc::Float push, const Traces& now,
                  const Traces& other) {  // which holds the step before
          lc::parallel_for(
              lc::Box<3>{{0, 1, 1}, {shots, cells_ - 1, cells_ - 1}}, [&](lc::Int s, lc::Int i, lc::Int j) {
                const lc::Float around = now(s, i - 1, j) + now(s, i + 1, j) + now(s, i, j - 1) + now(s, i, j + 1);
                const lc::Float pull = dt_ * dt_ * speed(i, j) * speed(i, j) * (around - 4 * now(s, i, j));
                const lc::Float drag = dt_ * damping(i, j);
                other(s, i, j) = (2 * now(s, i, j) - (1 - drag) * other(s, i, j) + pull) / (1 + drag);
              });
          lc::parallel_for(shots, [&](lc::Int s) { other(s, ring_[8 * s].x(), ring_[8 * s].y()) += dt_ * dt_ * push; });
          lc::parallel_for(lc::Box<2>{{0, 0}, {shots, microphones}},
                           [&](lc::Int s, lc::Int m) { heard(step, s, m) = now(s, ring_[m].x(), ring_[m].y()); });
        });
    const Traces even(context_, {shots, cells_, cells_}, {.differentiable = true});
    const Traces odd = even.clone();
    const auto take_step = [=, this](int step) {
      advance(step, static_cast<float>(pulse(step * dt_)), step % 2 == 0 ? even : odd, step % 2 == 0 ? odd : even);
    };
    lc::checkpoint(steps, take_step, {.states = 60});
    return heard;
  }

  /// The loudest that a microphone hears the first shot in open water: the pulse, convolved with Green's function.
  [[nodiscard]] double loudest_in_theory(int microphone) const {
    constexpr double stride = 0.002;
    const double distance = (ring_.read(microphone) - ring_.read(0)).cast<double>().norm();
    double loudest = 0;
    for (int step = 0; step < steps; ++step) {
      double pressure = 0;
      for (int n = 0; n < 2000; ++n) pressure += pulse(step * dt_ - distance * std::cosh((n + 0.5) * stride)) * stride;
      loudest = std::max(loudest, pressure / (2 * pi));
    }
    return loudest;
  }

 private:
  /// Ricker's wavelet, whose wavelength is a seventh of the tank.
  [[nodiscard]] double pulse(double time) const {
    const double phase = pi * (7 * time / cells_ - 1.2);
    return (1 - 2 * phase * phase) * std::exp(-phase * phase);
  }

  /// A sponge along the walls swallows their echoes.
  [[nodiscard]] lc::Float damping(const lc::Int& i, const lc::Int& j) const {
    const auto width = static_cast<float>(cells_);
    const lc::Float depth = lc::max(lc::max(lc::abs(i / width - 0.5F), lc::abs(j / width - 0.5F)) - 0.32F, 0.0F);
    return 1500 / width * depth * depth;
  }

  lc::Context& context_;
  int cells_;
  float dt_;
  lc::Array<Eigen::Vector2i> ring_;
};

/// Water with a fast disk, a slow one and a slow bar.
Speed hidden_bodies(lc::Context& context, int cells) {
  const lc::Array<float> along = lc::linspace<float>(context, -0.5F, 0.5F, cells);
  const Speed x = along.reshape<2>({cells, 1});
  const Speed y = along.reshape<2>({1, cells});
  const auto is_slow = lc::hypot(x - 0.1F, y - 0.1F) < 0.05F || (lc::abs(x) < 0.14F && lc::abs(y + 0.12F) < 0.03F);
  return lc::select(lc::hypot(x + 0.09F, y - 0.06F) < 0.08F, 1.08F, lc::select(is_slow, 0.92F, 1.0F));
}

void run(lc::Context& context, const examples::Job& job) {
  if (job.size > 300) throw std::invalid_argument("a tank of over 300 cells would need more steps to be stable");
  const Tank tank(context, job.size);
  const Speed speed = lc::full<float, 2>(context, {job.size, job.size}, 1, {.differentiable = true});
  constexpr int opposite = microphones / 2;
  const Traces in_water = lc::detach(tank.listen(speed));
  examples::check("The pulse across the ring", lc::max(in_water, lc::Axis(0)).read({0, opposite}),
                  tank.loudest_in_theory(opposite), 0.05);

  const Speed truth = hidden_bodies(context, job.size);
  const Traces measured = lc::detach(tank.listen(truth));
  const auto error = [&] { return std::sqrt(lc::dot(speed - truth, speed - truth).read()); };
  const float first_error = error();
  lc::Scalar<float> loss;
  const auto compare = [&] {
    const Traces miss = tank.listen(speed) - measured;
    loss = lc::dot(miss, miss);
  };
  const auto progress = [&](const lc::OptimizeProgress& now) {
    std::printf("%3d: the misfit is %.3g, and %.0f%% of the speed's error is left\n", now.iterations, now.loss,
                100 * error() / first_error);
    return true;
  };
  (void)lc::optimize(context, compare, loss, {speed},  // whatever the status, the speed is the best so far
                     {.lower = 0.7, .upper = 1.3, .max_iterations = job.iterations, .progress = progress});

  const lc::SliceOptions style{.colors = {.map = lc::ColorMap::diverging, .lowest = 0.9, .highest = 1.1}};
  lc::write_png(job.folder / "true_speed.png", truth, style);
  lc::write_png(job.folder / "found_speed.png", speed, style);
  std::printf("Wrote true_speed.png and found_speed.png in %s\n", job.folder.c_str());
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run_job(argc, argv, "Finds the speed of sound inside a ring of microphones.",
                           "The cells along a side of the tank", {160, 30}, run);
}
