#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include <lacuna/io.hpp>

#include "cli/commands.hpp"
#include "cli/common/console.hpp"
#include "cli/common/progress_bar.hpp"
#include "cli/common/volume_input.hpp"
#include "cli/layouts/layout_trial.hpp"
#include "core/fail.hpp"
#include "core/memory.hpp"

namespace lacuna::cli {
namespace {

using ForEachWork = std::array<double, all_work.size()>;

struct Row {
  Candidate candidate;
  std::string skipped{};  ///< why the layout was skipped, or empty
  std::string code{};
  std::int64_t bytes = 0;
  ForEachWork rates{};  ///< in the sample's cells a second
  ForEachWork checksums{};

  /// The geometric mean of the rates.
  [[nodiscard]] double score() const {
    double product = 1;
    for (const double rate : rates) product *= std::pow(rate, 1.0 / rates.size());
    return product;
  }
};

struct Table {
  std::string name;
  std::int64_t cells;
  std::vector<Row> rows{};

  [[nodiscard]] const Row& best() const { return *std::ranges::max_element(rows, {}, &Row::score); }
};

Sample load(Context& context, const LayoutsOptions& options) {
  Field<int, 3> numbers;
  const auto place_numbers = [&](const Node<3>& cells, const FieldOptions<float>&) {
    numbers = cells.place<int>("numbers");
  };
  // Only which cells are active matters here, and neither of these changes that.
  VolumeInput input = options.input;
  input.allow_holes = true;
  input.other_inactive = OtherInactive::drop;
  const Volume<float> volume = load_volume(context, input, place_numbers).volume;
  return sample_of(context, volume.header.name.empty() ? options.input.path : volume.header.name, numbers,
                   volume.bounds);
}

double shortest_seconds(LayoutTrial& trial, Work work) {
  constexpr int repeats = 3;
  double shortest = INFINITY;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const Stopwatch stopwatch;
    trial.run(work);
    shortest = std::min(shortest, stopwatch.seconds());
  }
  return shortest;
}

/// A dense layout this sparse cannot win, and would take minutes to lose.
bool is_hopeless(const Candidate& candidate, const Sample& sample) {
  constexpr double most_empty_cells = 1 << 25;
  constexpr double least_density = 0.05;
  double box = 1;
  for (int axis = 0; axis < 3; ++axis) box *= 1.0 * sample.bounds.end[axis] - sample.bounds.begin[axis];
  return candidate.top == Candidate::Top::dense && box > most_empty_cells && sample.cells.size() < least_density * box;
}

Row measure(Context& context, const Candidate& candidate, const Sample& sample) {
  if (is_hopeless(candidate, sample)) return {candidate, "under 5% of its box is active"};
  try {
    LayoutTrial trial(context, candidate, sample);
    Row row{.candidate = candidate, .code = trial.code()};
    for (const Work work : all_work) {
      trial.run(work);  // compiles it
      row.checksums[static_cast<int>(work)] = trial.checksum(work);
      row.rates[static_cast<int>(work)] = sample.cells.size() / shortest_seconds(trial, work);
      if (work == Work::sweep) row.bytes = trial.bytes();
    }
    return row;
  } catch (const MemoryError& error) {
    return {candidate, error.what()};
  } catch (const UsageError& error) {
    return {candidate, error.what()};
  }
}

Table compare(Context& context, const Sample& sample) {
  const std::vector<Candidate> candidates = all_candidates();
  ProgressBar progress("measuring " + sample.name, std::ssize(candidates));
  Table table{sample.name, sample.cells.size()};
  for (const Candidate& candidate : candidates) {
    table.rows.push_back(measure(context, candidate, sample));
    progress.advance();
  }
  if (!table.best().skipped.empty())
    detail::fail<Error>("no layout could hold '{}': {}", sample.name, table.rows.back().skipped);
  // Every value is a small multiple of 1/8, so the sums are exact.
  for (const Row& row : table.rows) {
    if (row.skipped.empty() && row.checksums != table.best().checksums)
      detail::bug("two layouts gave different results");
  }
  return table;
}

void print_table(const Table& table) {
  fmt::print("{}: {} cells; speeds are in millions of them a second\n", table.name, format_count(table.cells));
  fmt::print("{:<22}{:<12}{:>10}{:>14}\n", "layout", "storage", "memory", fmt::join(work_names, ""));
  for (const Row& row : table.rows) {
    fmt::print("{:<22}{:<12}", row.candidate.shape_name(), row.candidate.storage_name());
    if (!row.skipped.empty()) {
      fmt::print("skipped: {}\n", row.skipped);
      continue;
    }
    fmt::print("{:>10}", detail::format_bytes(row.bytes));
    for (const double rate : row.rates) fmt::print("{:>14.1f}", rate / 1e6);
    fmt::print("\n");
  }
  fmt::print("best over all five:\n  {}\n\n", table.best().code);
}

nlohmann::ordered_json to_json(const Table& table) {
  nlohmann::ordered_json result{{"name", table.name}, {"cells", table.cells}, {"best", table.best().code}};
  for (const Row& row : table.rows) {
    nlohmann::ordered_json entry{{"layout", row.candidate.shape_name()}, {"storage", row.candidate.storage_name()}};
    if (row.skipped.empty()) {
      entry.update({{"code", row.code}, {"bytes", row.bytes}});
      for (std::size_t work = 0; work < all_work.size(); ++work)
        entry["cells_per_second"][work_names[work]] = row.rates[work];
    } else {
      entry["skipped"] = row.skipped;
    }
    result["layouts"].push_back(entry);
  }
  return result;
}

}  // namespace

void run(Context& context, const LayoutsOptions& options) {
  nlohmann::ordered_json volumes;
  const auto report = [&](const Sample& sample) {
    const Table table = compare(context, sample);
    options.json ? volumes.push_back(to_json(table)) : print_table(table);
  };
  if (options.input.path.empty()) {
    for (const char* name : built_in_samples) report(built_in_sample(context, name));
  } else {
    report(load(context, options));
  }
  if (!options.json) return;
  const nlohmann::ordered_json document{{"volumes", volumes}};
  fmt::print("{}\n", document.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace lacuna::cli
