#include <cmath>
#include <limits>

#include <lacuna/io.hpp>
#include <lacuna/lacuna.hpp>

#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/outputs.hpp"
#include "cli/common/progress_bar.hpp"
#include "cli/common/volume_input.hpp"
#include "cli/diffuse/heat_flow.hpp"
#include "cli/diffuse/torus.hpp"
#include "cli/info/volume_info.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"

namespace lacuna::cli {
namespace {

/// What a run has to report.
struct Outcome {
  Field<float, 3> values{};
  double sum_before = 0;
  double sum_after = 0;
  std::string setup{};
  double step_seconds = 0;
};

/// The bound admits 1/6 as a user would type it, rounded up to six or more places.
constexpr double highest_stable_rate = 0.166667;

bool may_be_unstable(const DiffuseOptions& options) {
  return !options.implicit && !options.emit && options.steps > 0 && options.rate > highest_stable_rate;
}

constexpr std::string_view stability_advice =
    "explicit steps can be unstable above --rate 1/6; lower it or add --implicit";

void check(const DiffuseOptions& options) {
  if (options.steps < 0) detail::fail("--steps must be 0 or more, not {}", options.steps);
  if (!(options.rate >= 0 && options.rate <= std::numeric_limits<float>::max())) {
    detail::fail("--rate must be 0 or more and fit a float, not {}", options.rate);
  }
  if (may_be_unstable(options) && !options.allow_unstable)
    detail::fail("{}, or insist with --allow-unstable", stability_advice);
}

LoadedVolume load(Context& context, const DiffuseOptions& options, HeatFlow& flow) {
  const ProgressBar progress("loading");
  const auto place_fields = std::bind_front(&HeatFlow::place_fields, &flow);
  if (options.input.path.empty()) return {make_torus(context, place_fields)};
  return load_volume(context, options.input, place_fields);
}

/// Floats cannot overflow a sum in double, so the sum is finite exactly when every active cell is.
double active_sum(Context& context, const Field<float, 3>& values) {
  const Scalar<double> sum(context);
  kernel(context, "sum", [&] { for_each(values, [&](Index<3> p) { sum += values[p]; }); })();
  return sum.read();
}

/// Returns the seconds taken, apart from compiling.
double take_steps(Context& context, HeatFlow& flow, int steps) {
  ProgressBar progress("diffusing", steps);
  context.synchronize();
  const double compiling_before = context.statistics().compile_seconds;
  const Stopwatch stopwatch;
  for (int step = 0; step < steps; ++step) {
    flow.step();
    progress.advance();
  }
  context.synchronize();
  return stopwatch.seconds() - (context.statistics().compile_seconds - compiling_before);
}

Outcome diffuse(Context& context, const DiffuseOptions& options, const Volume<float>& volume, HeatFlow& flow) {
  Outcome outcome{.sum_before = active_sum(context, volume.values)};
  if (!std::isfinite(outcome.sum_before + volume.values.background() + volume.values.interior())) {
    detail::fail<NumericalError>("grid '{}' of '{}' holds NaN or infinity", volume.header.name, options.input.path);
  }
  {
    const ProgressBar progress("preparing");
    outcome.setup = flow.start(volume);
  }
  outcome.step_seconds = take_steps(context, flow, options.steps);
  outcome.values = flow.finish();
  outcome.sum_after = active_sum(context, outcome.values);
  if (!std::isfinite(outcome.sum_after)) {
    detail::fail<NumericalError>("the result is not finite: {}",
                                 may_be_unstable(options) ? stability_advice : "the values are too large for a float");
  }
  return outcome;
}

std::string workers_of(const Context& context) {
  if (context.device() != Device::cpu) return context.device_name();
  return fmt::format("{} thread{}", context.threads(), context.threads() == 1 ? "" : "s");
}

void report(Context& context, const DiffuseOptions& options, const Volume<float>& volume, const Outcome& outcome) {
  const ContextStatistics statistics = context.statistics();
  const std::int64_t cells = volume.tree.active_count(volume.cells);
  const auto& [begin, end] = volume.bounds;
  print_row("grid", "'{}', {}", volume.header.name,
            volume.header.kind == VolumeKind::unknown ? "no class" : name_of(volume.header.kind));
  print_row("cells", "{} active, in a box of {} x {} x {}", format_count(cells), end[0] - begin[0], end[1] - begin[1],
            end[2] - begin[2]);
  print_row("memory", "{} in the layout, {} at the peak", detail::format_bytes(volume.tree.bytes_held()),
            detail::format_bytes(statistics.peak_bytes_held));
  print_row("compile", "{} for {} kernels, {} of them from the cache", format_seconds(statistics.compile_seconds),
            statistics.kernels_compiled, statistics.kernels_from_cache);
  if (!outcome.setup.empty()) print_row("setup", "{}", outcome.setup);
  print_row("steps", "{} {} at rate {}, in {}", options.steps, options.implicit ? "implicit" : "explicit", options.rate,
            format_seconds(outcome.step_seconds));
  if (options.steps > 0) {
    print_row("speed", "{:.1f} million cells a second on {}", 1e-6 * cells * options.steps / outcome.step_seconds,
              workers_of(context));
  }
  print_row("sum", "{:.9g} before, {:.9g} after", outcome.sum_before, outcome.sum_after);
  for (const std::string& path : {options.output, options.image}) {
    if (!path.empty()) print_row("wrote", "{}", path);
  }
}

}  // namespace

void run(Context& context, const DiffuseOptions& options) {
  check(options);
  LoadedVolume loaded;
  const Volume<float>& volume = loaded.volume;
  Outcome outcome;
  Outputs outputs({options.input.path});
  outputs.add(options.output, [&](std::ostream& file) { write_vdb(file, outcome.values, volume.header); });
  outputs.add(options.image, [&](std::ostream& file) { write_png(file, draw_slice(outcome.values)); });

  const auto flow = options.implicit ? implicit_flow(context, options.rate) : explicit_flow(context, options.rate);
  loaded = load(context, options, *flow);
  if (options.emit) return fmt::print("{}", flow->listing(volume, *options.emit));

  outcome = diffuse(context, options, volume, *flow);
  outputs.save();
  report(context, options, volume, outcome);
  if (may_be_unstable(options)) print_warning(stability_advice);
  if (!loaded.warning.empty()) print_warning(loaded.warning);
}

}  // namespace lacuna::cli
