// The command's answers, against plain loops over the grids that OpenVDB reads from its input and output.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/cli/command.hpp"
#include "tests/io/reference_grid.hpp"

namespace lacuna::testing {
namespace {

using ::testing::HasSubstr;

/// Heat flow in double on a list of cells.
class ReferenceFlow {
 public:
  explicit ReferenceFlow(const ReferenceGrid& grid) : cells_(grid.active_cells()) {
    for (const Point& cell : cells_) {
      u_.push_back(grid.value(cell));
      Row& row = rows_.emplace_back();
      for (int side = 0; side < 6; ++side) {
        Point next = cell;
        next[side / 2] += side % 2 == 0 ? -1 : 1;
        if (grid.is_active(next)) {
          row.active.push_back(std::ranges::lower_bound(cells_, next) - cells_.begin());
        } else {
          row.inactive_sum += grid.value(next);
        }
      }
    }
  }

  void explicit_step(double rate) {
    const std::vector<double> old = u_;
    for (std::size_t cell = 0; cell < u_.size(); ++cell) u_[cell] += rate * (around(cell, old) - 6 * old[cell]);
  }

  /// By Gauss-Seidel sweeps.
  void implicit_step(double rate) {
    const std::vector<double> old = u_;
    for (double change = 1; change > 1e-9;) {
      change = 0;
      for (std::size_t cell = 0; cell < u_.size(); ++cell) {
        const double next = (old[cell] + rate * around(cell, u_)) / (1 + 6 * rate);
        change = std::max(change, std::abs(next - std::exchange(u_[cell], next)));
      }
    }
  }

  [[nodiscard]] ::testing::AssertionResult matches(const ReferenceGrid& grid) const {
    if (grid.active_cells() != cells_) return ::testing::AssertionFailure() << "the active cells differ";
    for (std::size_t cell = 0; cell < u_.size(); ++cell) {
      const float value = grid.value(cells_[cell]);
      if (std::abs(value - u_[cell]) < 2e-6 * (1 + std::abs(u_[cell]))) continue;
      return ::testing::AssertionFailure()
             << ::testing::PrintToString(cells_[cell]) << ": " << value << ", not " << u_[cell];
    }
    return ::testing::AssertionSuccess();
  }

 private:
  struct Row {
    std::vector<std::size_t> active;
    double inactive_sum = 0;
  };

  [[nodiscard]] double around(std::size_t cell, const std::vector<double>& values) const {
    double sum = rows_[cell].inactive_sum;
    for (const std::size_t other : rows_[cell].active) sum += values[other];
    return sum;
  }

  std::vector<Point> cells_;
  std::vector<Row> rows_;
  std::vector<double> u_;
};

class Diffuse : public CommandFixture {
 protected:
  /// Euler's two methods: explicit and implicit.
  enum class Steps { forward, backward };

  /// Runs the command on a file, checks what it saved, and returns that.
  ReferenceGrid check(const std::filesystem::path& input, Steps kind, int steps, double rate) {
    EXPECT_TRUE(lacuna(fmt::format("diffuse {} --steps {} --rate {} --output out.vdb {}", quoted(input), steps, rate,
                                   kind == Steps::backward ? "--implicit" : ""))
                    .succeeded());
    const ReferenceGrid before = ReferenceGrid::load(input);
    ReferenceGrid after = ReferenceGrid::load(folder / "out.vdb");
    ReferenceFlow flow(before);
    for (int step = 0; step < steps; ++step)
      kind == Steps::backward ? flow.implicit_step(rate) : flow.explicit_step(rate);
    EXPECT_TRUE(flow.matches(after));
    EXPECT_TRUE(after.has_transform_of(before));
    EXPECT_EQ(after.text("name"), before.text("name"));
    EXPECT_EQ(after.text("class"), before.text("class"));
    EXPECT_EQ(after.background(), before.background());
    return after;
  }

  std::filesystem::path saved(const ReferenceGrid& grid) {
    ReferenceGrid::save(folder / "in.vdb", {grid});
    return folder / "in.vdb";
  }

  /// Tiles, part-filled blocks and a lone cell, on both sides of the origin and at the edge of the layout.
  static ReferenceGrid fog() {
    ReferenceGrid grid("fog", 0.25F);
    grid.fill({-9, -9, 0}, 19, 2);
    for (int step = 0; step < 20; ++step) grid.set({step - 3, 5 - step, step / 2}, 0.5F * step);
    grid.set({4095, 0, 0}, 7);
    grid.scale_and_turn(0.1, 1);
    return grid;
  }
};

TEST_F(Diffuse, ExplicitStepsOnFog) {
  for (const int steps : {0, 3, 4}) check(saved(fog()), Steps::forward, steps, 0.15);
}

TEST_F(Diffuse, ImplicitStepsOnFog) { check(saved(fog()), Steps::backward, 3, 0.75); }

TEST_F(Diffuse, ALevelSetFeelsAndKeepsItsInterior) {
  const auto input = saved(ReferenceGrid::sphere("ball", 19, 0.1F));
  for (const Steps kind : {Steps::forward, Steps::backward}) {
    const ReferenceGrid after = check(input, kind, 3, 0.1);
    EXPECT_FLOAT_EQ(after.value({0, 0, 0}), -0.3F);
    EXPECT_FLOAT_EQ(after.value({0, 0, 15}), -0.3F);
    EXPECT_FLOAT_EQ(after.value({0, 0, 23}), 0.3F);
  }
}

TEST_F(Diffuse, ALargeLevelSetIsSolvedByMultigrid) {
  if (on_simulator()) GTEST_SKIP() << "this is too large to simulate";
  const auto input = saved(ReferenceGrid::sphere("ball", 26, 0.1F));
  EXPECT_THAT(lacuna("diffuse in.vdb --implicit --rate 0").out, ::testing::HasSubstr("multigrid"));
  EXPECT_FLOAT_EQ(check(input, Steps::backward, 2, 0.3).value({0, 0, 0}), -0.3F);
}

TEST_F(Diffuse, MultigridTakesOverFromAFactorBeyondTheMemoryLimit) {
  if (on_simulator()) GTEST_SKIP() << "this is too large to simulate";
  const ReferenceGrid cube("cube");
  cube.fill({0, 0, 0}, 32, 1);
  saved(cube);
  EXPECT_THAT(lacuna("diffuse in.vdb --implicit").out, ::testing::HasSubstr("a factor of"));
  EXPECT_THAT(lacuna("diffuse in.vdb --implicit --memory-limit 32M").out, ::testing::HasSubstr("multigrid"));
}

TEST_F(Diffuse, AnEmptyGridStaysEmpty) {
  for (const Steps kind : {Steps::forward, Steps::backward}) check(saved(ReferenceGrid("void", 1)), kind, 2, 0.1);
}

TEST_F(Diffuse, RealSmoke) {
  if (!test_data()) GTEST_SKIP() << "LACUNA_TEST_DATA is not set";
  check(*test_data() / "volumes/openvdb_smoke.vdb", Steps::forward, 3, 0.1);
}

TEST_F(Diffuse, RealSphere) {
  if (!test_data()) GTEST_SKIP() << "LACUNA_TEST_DATA is not set";
  check(*test_data() / "volumes/openvdb_sphere.vdb", Steps::forward, 3, 0.1);
  check(*test_data() / "volumes/openvdb_sphere.vdb", Steps::backward, 1, 0.1);
}

TEST_F(Diffuse, TheBuiltInShapeIsATorus) {
  std::vector<Point> cells;
  for (int x = -110; x <= 110; ++x) {
    for (int y = -110; y <= 110; ++y) {
      const double from_ring = std::sqrt(x * x + y * y) - 96;
      for (int z = -14; z <= 14; ++z) {
        if (from_ring * from_ring + z * z <= 14 * 14) cells.push_back({x, y, z});
      }
    }
  }
  ASSERT_TRUE(lacuna("diffuse --steps 0 --output torus.vdb").succeeded());
  const ReferenceGrid torus = ReferenceGrid::load(folder / "torus.vdb");
  EXPECT_TRUE(torus.active_cells() == cells);
  EXPECT_EQ(torus.value({96, 10, 0}), 1);
  EXPECT_EQ(torus.value({96, -10, 0}), 0);
}

TEST_F(Diffuse, TheDefaultIsTenStepsAtOneTenth) {
  const ReferenceGrid grid("speck");
  grid.set({0, 0, 0}, 1);
  const Outcome outcome = lacuna("diffuse --output out.vdb " + quoted(saved(grid)));
  ASSERT_TRUE(outcome.succeeded());
  EXPECT_NEAR(ReferenceGrid::load(folder / "out.vdb").value({0, 0, 0}), std::pow(0.4, 10), 1e-9);
  for (const char* phrase : {"1 active", "memory", "compile", "cells a second", "1 before, 0.0001048"}) {
    EXPECT_THAT(outcome.out, HasSubstr(phrase));
  }
}

TEST_F(Diffuse, TheThreadCountChangesNothing) {
  saved(ReferenceGrid::sphere("ball", 19, 1));
  for (const std::string method : {"", " --implicit"}) {
    ASSERT_TRUE(lacuna("diffuse in.vdb --threads 1 --output one.vdb" + method).succeeded());
    ASSERT_TRUE(lacuna("diffuse in.vdb --threads 4 --output four.vdb" + method).succeeded());
    EXPECT_TRUE(ReferenceGrid::load(folder / "one.vdb").has_cells_of(ReferenceGrid::load(folder / "four.vdb")));
  }
}

TEST_F(Diffuse, AGridCanBeChosenByName) {
  ReferenceGrid::save(folder / "in.vdb", {ReferenceGrid("other"), fog()});
  ASSERT_TRUE(lacuna("diffuse in.vdb --grid fog --steps 0 --output out.vdb").succeeded());
  EXPECT_TRUE(ReferenceGrid::load(folder / "out.vdb").has_cells_of(fog()));
}

}  // namespace
}  // namespace lacuna::testing
