// The command line that the examples of whole jobs share.
#pragma once

#include <CLI/CLI.hpp>

#include <cstdio>
#include <filesystem>
#include <map>

#include <lacuna/io.hpp>
#include <lacuna/lacuna.hpp>

namespace examples {

struct Job {
  int size;
  int iterations;
  std::filesystem::path folder = ".";
};

/// Prints a result beside the figure that theory gives. Throws if they differ by more than `share` of that.
inline void check(const char* what, double found, double expected, double share) {
  std::printf("%s is %.5g, and theory gives %.5g\n", what, found, expected);
  if (!(std::abs(found - expected) <= share * std::abs(expected))) throw std::runtime_error("they do not agree");
}

/// The whole of a `main`. `job` has the defaults, and `size_means` explains its size.
inline int run_job(int argc, char** argv, const char* purpose, const char* size_means, Job job,
                   void (*run)(lacuna::Context&, const Job&)) try {
  const std::map<std::string, lacuna::Device> devices{{"cpu", lacuna::Device::cpu}, {"cuda", lacuna::Device::cuda}};
  std::string device = "cpu";
  CLI::App app(purpose);
  app.option_defaults()->always_capture_default();
  app.add_option("--device", device, "Where to run")->check(CLI::IsMember(devices));
  app.add_option("--size", job.size, size_means)->check(CLI::Range(8, 1024));
  app.add_option("--iterations", job.iterations, "The most steps of the search")->check(CLI::PositiveNumber);
  app.add_option("--output", job.folder, "The folder for the pictures");
  CLI11_PARSE(app, argc, argv);
  std::filesystem::create_directories(job.folder);
  lacuna::Context context({.device = devices.at(device)});
  run(context, job);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}

}  // namespace examples
