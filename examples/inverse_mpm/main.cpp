// Finds the velocity with which a cube of jelly must be thrown to bounce onto a target.
#include <CLI/CLI.hpp>

#include <cstdio>
#include <filesystem>
#include <map>

#include "examples/curve.hpp"
#include "examples/inverse_mpm/throw.hpp"
#include "examples/mpm/picture.hpp"

namespace {

using Eigen::Vector3f;

constexpr float side = 0.125F;

/// The cube where it landed, with a cross on the floor below the target.
lacuna::Image draw_landing(const mpm::Particles& particles, const Vector3f& target) {
  std::vector<Vector3f> positions = particles.position.to_vector();
  std::vector<int> colors(positions.size(), 0);
  for (int step = -20; step <= 20; ++step) {
    const float arm = side * static_cast<float>(step) / 14;
    positions.emplace_back(target.x() + arm, 0, target.z());
    positions.emplace_back(target.x(), 0, target.z() + arm);
  }
  colors.resize(positions.size(), 1);
  return mpm::draw(positions, colors);
}

void run(lacuna::Device device, int steps, int iterations, const std::filesystem::path& folder) {
  const Vector3f target(0.4F, 0.16F, 0.15F);
  lacuna::Context context({.device = device});
  inverse_mpm::Throw flight(context, side, steps, target);
  std::printf("%d particles and %d steps, on %s\n", flight.particles().position.size(0), steps,
              context.device_name().c_str());

  std::vector<float> losses;
  flight.aim({0.5F, -2, 0}, iterations, [&](const Vector3f& velocity, double loss) {
    std::printf("%2zu: thrown at (%.4f, %.4f, %.4f) m/s, it misses by %.3f mm\n", losses.size(), velocity.x(),
                velocity.y(), velocity.z(), 1000 * std::sqrt(loss));
    losses.push_back(std::max(static_cast<float>(loss), 1e-14F));
  });
  std::filesystem::create_directories(folder);
  lacuna::write_png(folder / "loss.png", examples::draw_curve(losses));
  lacuna::write_png(folder / "landing.png", draw_landing(flight.particles(), target));
  std::printf("Wrote loss.png and landing.png in %s\n", folder.c_str());
}

}  // namespace

int main(int argc, char** argv) try {
  const std::map<std::string, lacuna::Device> devices{{"cpu", lacuna::Device::cpu}, {"cuda", lacuna::Device::cuda}};
  std::string device = "cpu";
  int steps = 600;
  int iterations = 14;
  std::string folder = ".";

  CLI::App app("Finds the velocity with which a cube of jelly must be thrown to bounce onto a target.");
  app.option_defaults()->always_capture_default();
  app.add_option("--device", device, "Where to run")->check(CLI::IsMember(devices));
  app.add_option("--steps", steps, "How long the flight is, in steps of 0.4 ms")->check(CLI::PositiveNumber);
  app.add_option("--iterations", iterations, "The most steps of the search")->check(CLI::PositiveNumber);
  app.add_option("--output", folder, "The folder for the pictures");
  CLI11_PARSE(app, argc, argv);
  run(devices.at(device), steps, iterations, folder);
} catch (const std::exception& error) {
  std::fprintf(stderr, "inverse_mpm: %s\n", error.what());
  return 1;
}
