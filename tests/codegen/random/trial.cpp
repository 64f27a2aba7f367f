#include "tests/codegen/random/trial.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <deque>

#include <lacuna/runtime/launch/kernel.hpp>

#include "tests/codegen/random/guard_page_watch.hpp"
#include "tests/codegen/random/shrink.hpp"
#include "tests/support/device.hpp"
#include "tests/support/seeds.hpp"

namespace lacuna::testing {
namespace {

/// What went wrong, if anything.
using Complaint = std::optional<std::string>;

bool are_same(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

Complaint first_difference(const std::vector<Observation>& actual, const std::vector<Observation>& expected) {
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const auto& [what, values] = actual.at(index);
    const auto [wrong, right] = std::ranges::mismatch(values, expected[index].values, are_same);
    if (wrong != values.end())
      return fmt::format("{}: number {} is {}, not {}", what, wrong - values.begin(), *wrong, *right);
  }
  return std::nullopt;
}

/// One way of compiling kernels.
struct Candidate {
  Candidate(std::string name, const ContextOptions& options) : name(std::move(name)), context(options) {}

  std::string name;
  TestContext context;
};

class Comparison {
 public:
  explicit Comparison(const TrialPlan& plan) : plan_(plan) {
    candidates_.emplace_back("compiled", ContextOptions{.self_checks = {.guard_pages = true}});
    // Assertions make a kernel several times as long, which the simulator has time for only in a long run.
    if (on_simulator() && seed_count(0) == 0) return;
    candidates_.emplace_back("with assertions",
                             ContextOptions{.self_checks = {.guard_pages = true, .assertions = true}});
    if (on_cuda()) return;
    candidates_.emplace_back("with one lane",
                             ContextOptions{.execution = Execution::scalar, .self_checks = {.guard_pages = true}});
  }

  void check(unsigned seed) {
    case_name_ = fmt::format("seed {}", seed);
    Chooser choose(seed);
    (void)run(interpreter_, choose, 0);
    for (int round = 0; round < plan_.rounds; ++round) {
      const std::vector<Observation> expected = expected_of(choose.choices(), round);
      for (Candidate& candidate : candidates_) {
        if (complaint_about(candidate, choose.choices(), round, expected))
          return report(candidate, choose.choices(), round);
      }
    }
  }

 private:
  Trial run(Context& context, Chooser& choose, int round, Trial::Purpose purpose = Trial::Purpose::run) const {
    Trial trial(context, choose, round, purpose);
    plan_.generator(trial);
    return trial;
  }

  std::vector<Observation> expected_of(const Choices& choices, int round) {
    Chooser choose(choices);
    return run(interpreter_, choose, round).observations;
  }

  Complaint complaint_about(Candidate& candidate, const Choices& choices, int round,
                            const std::vector<Observation>& expected) const {
    const GuardPageWatch watch(fmt::format("{}, round {}, {}: a bad access", case_name_, round, candidate.name));
    Chooser choose(choices);
    try {
      const Complaint difference = first_difference(run(candidate.context, choose, round).observations, expected);
      return watch.has_seen_a_touch() ? "it touched a guard page" : difference;
    } catch (const Error& error) {
      return error.what();
    }
  }

  void report(Candidate& candidate, const Choices& choices, int round) {
    const auto complaint = [&](const Choices& some) {
      return complaint_about(candidate, some, round, expected_of(some, round));
    };
    const Complaint at_first = complaint(choices);
    // After a fault on a GPU every kernel fails, so nothing can be learned from smaller ones.
    const bool can_shrink = at_first && !(on_cuda() && complaint({}));
    const Choices smallest =
        can_shrink ? shrink(choices, [&](const Choices& some) { return complaint(some).has_value(); }) : choices;
    Chooser choose(smallest);
    ADD_FAILURE() << fmt::format("{}, round {}, {}: {}\n{}", case_name_, round, candidate.name,
                                 (can_shrink ? complaint(smallest) : at_first).value_or("it fails only now and then"),
                                 run(interpreter_, choose, round, Trial::Purpose::describe).description);
  }

  const TrialPlan& plan_;
  TestContext interpreter_{{.execution = Execution::interpreter}};
  std::deque<Candidate> candidates_;
  std::string case_name_;
};

}  // namespace

void Trial::launch(const std::function<void()>& body) {
  const auto random = kernel(context, "random", body);
  if (purpose_ == Purpose::describe) {
    const std::string listing = random.listing(Listing::ir);
    description += listing.substr(0, listing.find("\n}\n") + 2);  // what follows is the lowered code
    return;
  }
  bool has_faulted = false;
  try {
    random();
    context.synchronize();
  } catch (const KernelError&) {
    has_faulted = true;
  }
  observe("whether it faulted", {has_faulted ? 1.0 : 0.0});
}

void run_trials(const TrialPlan& plan) {
  const unsigned end = plan.first_seed + seed_count(static_cast<int>(plan.seeds));
  Comparison comparison(plan);
  for (unsigned seed = plan.first_seed; seed < end && !::testing::Test::HasFailure(); ++seed) comparison.check(seed);
}

}  // namespace lacuna::testing
