// Compares random kernels, compiled in several ways, with the interpreter.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "tests/codegen/random/chooser.hpp"

namespace lacuna::testing {

/// Some numbers that a kernel could have changed.
struct Observation {
  std::string what;
  std::vector<double> values;
};

/// One run of one random kernel. A generator makes its data in `context`, launches once, and observes the data.
class Trial {
 public:
  enum class Purpose { run, describe };

  Trial(Context& context, Chooser& choose, int round, Purpose purpose)
      : context(context), choose(choose), round(round), purpose_(purpose) {}

  /// Whether the kernel faults is an observation too.
  void launch(const std::function<void()>& body);
  void observe(std::string what, std::vector<double> values) {
    observations.push_back({std::move(what), std::move(values)});
  }

  Context& context;
  Chooser& choose;
  /// Each kernel runs in several rounds. They may differ in their data, but must make the same choices.
  const int round;
  std::vector<Observation> observations;
  /// For the report of a failure. A generator adds what the kernel's listing does not show.
  std::string description;

 private:
  Purpose purpose_;
};

struct TrialPlan {
  std::function<void(Trial&)> generator;
  unsigned first_seed;
  unsigned seeds;  ///< unless LACUNA_TEST_SEEDS says how many
  int rounds = 1;
};

/// Each kernel must give the interpreter's bits with one lane, on the device under test, and there again with
/// SelfChecks::assertions. None may touch a guard page. The first that fails is shrunk, and printed.
void run_trials(const TrialPlan& plan);

}  // namespace lacuna::testing
