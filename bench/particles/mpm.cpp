// A step of examples/mpm, at its own size and with 8 million particles.
#include "bench/workloads.hpp"
#include "examples/mpm/simulation.hpp"

namespace lacuna::bench {
namespace {

/// Three spinning cubes.
void step(benchmark::State& state, int particles_across) {
  BenchContext context;
  const mpm::Settings material;
  const float side = material.particle_spacing() * static_cast<float>(settings.small ? 8 : particles_across);
  std::vector<mpm::Cube> cubes;
  for (const float place : {-1.3F, 0.0F, 1.3F})
    cubes.push_back({.center = {place * side, side, 0}, .side = side, .spin = {0, 0, 0.75F / side}});
  mpm::Simulation simulation(context, cubes, material);
  simulation.advance(2);
  while (keep_running(state, context)) simulation.step();
  state.counters["particles"] = simulation.particles.position.size(0);
  state.counters["peak_MB"] = 1e-6 * static_cast<double>(context.statistics().peak_bytes_held);
}

const Workloads mpm_workloads{{"mpm/98304", [](benchmark::State& state) { step(state, 32); }},
                              {"mpm/8M", [](benchmark::State& state) { step(state, 139); }}};

}  // namespace
}  // namespace lacuna::bench
