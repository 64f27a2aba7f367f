// Which additions go to private tiles. Lowering makes that choice, so these tests look at what it prints.
#include <sstream>

#include "codegen/lower/lower.hpp"
#include "tests/codegen/passes/fixture.hpp"

namespace lacuna::testing {
namespace {

using ::testing::ElementsAre;

/// @0 and @1 are fields of one node, and @2 is an array of cells.
class ScatterPass : public PassTest {
 protected:
  ScatterPass() { bind(mass_, heat_, Array<int>(context, 9)); }

  /// The additions to memory in the lowered form of a loop with this body. Its %cell is read from @2, and %cell_K is K
  /// further on. An `accumulate` adds to a tile, at the given bytes from one address, and an `update` is an atomic.
  [[nodiscard]] std::vector<std::string> additions(std::string_view body) const {
    const auto kernel = parsed(fmt::format(R"({{
      parallel_for 0, 9 (%n: i32) {{
        %cell: i32 = load @2 %n
        %cell_1: i32 = add %cell, 1
        %cell_2: i32 = add %cell, 2
        %cell_8: i32 = add %cell, 8{}
      }}
    }})",
                                           body));
    std::istringstream listing(print(detail::passes::lower(kernel, signature(), {.lanes = 1}).tasks.at(0).function));
    std::vector<std::string> found;
    for (std::string line; std::getline(listing >> std::ws, line);) {
      if (line.starts_with("accumulate") || line.starts_with("update"))
        found.push_back(line.substr(0, line.find(" %")));
    }
    return found;
  }

 private:
  Layout<1> layout_;
  Node<1> cells_ = layout_.root().pointer(4).dense(8);
  Field<float, 1> mass_ = cells_.place<float>("mass");
  Field<float, 1> heat_ = cells_.place<float>("heat");
  Tree<1> tree_ = layout_.finalize(context);
};

TEST_F(ScatterPass, AdditionsAroundOneCellGoToATile) {
  EXPECT_THAT(additions(R"(
    atomic.add @0 %cell, 1.0f
    atomic.add @0 %cell_1, 2.0f
    atomic.add @0 %cell_2, 3.0f)"),
              ElementsAre("accumulate.add.whole_row [0, 4, 8]"));
}

TEST_F(ScatterPass, FieldsOfOneNodeShareTheCellsOfATile) {
  EXPECT_THAT(additions(R"(
    atomic.add @0 %cell, 1.0f
    atomic.add @1 %cell_1, 2.0f
    atomic.add @0 %cell_2, 3.0f)"),
              ElementsAre("accumulate.add.whole_row [0, 12, 16]"));
}

TEST_F(ScatterPass, ALoneAdditionGoesToATileToo) {
  EXPECT_THAT(additions("\natomic.add @0 %cell, 1.0f"), ElementsAre("accumulate.add.whole_row [0]"));
}

TEST_F(ScatterPass, ACellTooFarFromTheOthersIsAWindowOfItsOwn) {
  EXPECT_THAT(additions(R"(
    atomic.add @0 %cell, 1.0f
    atomic.add @0 %cell_1, 2.0f
    atomic.add @0 %cell_8, 4.0f
    atomic.add @0 %cell_2, 3.0f)"),
              ElementsAre("accumulate.add.whole_row [0, 4, 8]", "accumulate.add.whole_row [0]"));
}

TEST_F(ScatterPass, AnAdditionInABranchJoinsTheWindowOutside) {
  EXPECT_THAT(additions(R"(
    atomic.add @0 %cell, 1.0f
    %is_low: bool = less %cell, 3
    if %is_low {
      atomic.add @0 %cell_2, 2.0f
    })"),
              ElementsAre("accumulate.add.whole_row [0, 8]"));
}

TEST_F(ScatterPass, AdditionsThatTheLoopCouldSeeAreNotPutOff) {
  EXPECT_THAT(additions(R"(
    atomic.add @0 %cell, 1.0f
    atomic.add @0 %cell_1, 2.0f
    %seen: f32 = load @0 %cell_1
    atomic.add @0 %cell_2, %seen)"),
              ElementsAre("update.add", "update.add", "update.add"));
}

}  // namespace
}  // namespace lacuna::testing
