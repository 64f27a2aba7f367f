// Random operations on random layouts, beside a model made of std::map and std::set.
#include "tests/snode/trial.hpp"

namespace lacuna::testing {
namespace {

TEST(RandomTopology, AgreesWithAMap) {
  for_each_seed(60, [](Context& context, unsigned seed, auto axes) {
    Trial<axes> trial(context, seed);
    SCOPED_TRACE(trial.shape.describe());
    for (int round = 0; round < 4 && !HasFailure(); ++round) {
      for (int step = 0; step < 25; ++step) trial.change_both();
      trial.compare();
    }
  });
}

}  // namespace
}  // namespace lacuna::testing
