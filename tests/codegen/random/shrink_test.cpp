#include "tests/codegen/random/shrink.hpp"

#include <gtest/gtest.h>

namespace lacuna::testing {
namespace {

std::string random_formula(Chooser& choose, int depth = 0) {
  return choose.part([&]() -> std::string {
    if (choose.below(depth == 4 ? 1 : 4) == 0) return choose.pick({"0", "1", "x"});
    const std::string left = random_formula(choose, depth + 1);
    const std::string operation = choose.pick({"+", "*", "/"});
    return "(" + left + operation + random_formula(choose, depth + 1) + ")";
  });
}

std::string random_formulas(Chooser& choose) {
  std::string text;
  choose.repeat(1, 6, [&] { text += random_formula(choose) + ";"; });
  return text;
}

std::string played_back(const Choices& choices) {
  Chooser choose(choices);
  return random_formulas(choose);
}

TEST(Shrinking, PlayingChoicesBackGivesTheSameCase) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    Chooser choose(seed);
    const std::string text = random_formulas(choose);
    EXPECT_EQ(played_back(choose.choices()), text);
  }
}

TEST(Shrinking, LeavesOnlyWhatTheFailureNeeds) {
  const auto divides_by_x = [](const Choices& choices) { return played_back(choices).find("/x") != std::string::npos; };
  int failures = 0;
  for (unsigned seed = 0; seed < 20; ++seed) {
    Chooser choose(seed);
    (void)random_formulas(choose);
    if (!divides_by_x(choose.choices())) continue;
    ++failures;
    EXPECT_EQ(played_back(shrink(choose.choices(), divides_by_x)), "(0/x);") << "seed " << seed;
  }
  EXPECT_GT(failures, 5);
}

}  // namespace
}  // namespace lacuna::testing
