// Recovers the conductivity of a plate from its temperatures.
#include <CLI/CLI.hpp>

#include <cstdio>
#include <filesystem>
#include <map>

#include "examples/curve.hpp"
#include "examples/inverse_heat/picture.hpp"
#include "examples/inverse_heat/search.hpp"

namespace inverse_heat {
namespace {

/// On a logarithmic scale, from a third to 3.
std::vector<float> shades(const Conductivity& conductivity) {
  std::vector<float> values = conductivity.to_vector();
  for (float& value : values) value = std::log(value) / std::log(3.0F);
  return values;
}

/// Of the first experiment.
std::vector<float> shades(const Temperatures& temperatures) {
  std::vector<float> values;
  for (const Eigen::Vector4f& each : temperatures.to_vector()) values.push_back(each[0]);
  return values;
}

void run(lc::Device device, int cells, float noise, int iterations, const std::filesystem::path& folder) {
  lc::Context context({.device = device});
  std::printf("%d x %d cells, on %s\n", cells, cells, context.device_name().c_str());
  const Plate plate(context, cells);
  const Conductivity truth = hidden_pattern(context, cells);
  const Temperatures measured = plate.measure(truth, noise);

  const Conductivity found(context, cells, {.name = "conductivity"});
  found.fill(1);
  std::vector<float> misfits;
  const auto progress = [&](const lc::OptimizeProgress& now) {
    misfits.push_back(std::max(static_cast<float>(now.loss), 1e-14F));
    if (now.iterations % 20 == 0) {
      std::printf("%3d: the loss is %.4f, and the conductivity is off by %.1f%%\n", now.iterations, now.loss,
                  100 * relative_error(found, truth));
    }
    return true;
  };
  const lc::OptimizeReport report =
      fit_conductivity(context, plate, measured, found, {.max_iterations = iterations, .progress = progress});
  std::printf("After %d evaluations the conductivity is off by %.1f%%\n", report.evaluations,
              100 * relative_error(found, truth));

  std::filesystem::create_directories(folder);
  lc::write_png(folder / "conductivity.png", draw_plates({shades(truth), shades(found)}, cells));
  lc::write_png(folder / "temperature.png", draw_plates({shades(plate.start()), shades(measured)}, cells));
  lc::write_png(folder / "misfit.png", examples::draw_curve(misfits));
  std::printf("Wrote conductivity.png, temperature.png and misfit.png in %s\n", folder.c_str());
}

}  // namespace
}  // namespace inverse_heat

int main(int argc, char** argv) try {
  const std::map<std::string, lacuna::Device> devices{{"cpu", lacuna::Device::cpu}, {"cuda", lacuna::Device::cuda}};
  std::string device = "cpu";
  int cells = 64;
  float noise = 0.002F;
  int iterations = 120;
  std::string folder = ".";

  CLI::App app("Recovers the conductivity of a plate from its temperatures.");
  app.option_defaults()->always_capture_default();
  app.add_option("--device", device, "Where to run")->check(CLI::IsMember(devices));
  app.add_option("--cells", cells, "The side of the plate")->check(CLI::Range(1, 4096));
  app.add_option("--noise", noise, "The thermometer's standard deviation")->check(CLI::Range(0.0, 1.0));
  app.add_option("--iterations", iterations, "The most steps of the search")->check(CLI::PositiveNumber);
  app.add_option("--output", folder, "The folder for the pictures");
  CLI11_PARSE(app, argc, argv);
  inverse_heat::run(devices.at(device), cells, noise, iterations, folder);
} catch (const std::exception& error) {
  std::fprintf(stderr, "inverse_heat: %s\n", error.what());
  return 1;
}
