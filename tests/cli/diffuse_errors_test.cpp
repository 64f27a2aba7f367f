#include <cmath>

#include "tests/cli/command.hpp"
#include "tests/io/reference_grid.hpp"

namespace lacuna::testing {
namespace {

/// Each test must leave an existing output as it was, and add no file.
class DiffuseError : public CommandFixture {
 protected:
  DiffuseError() {
    save_cube(12, 1);
    write_file(folder / "out.vdb", "old");
  }

  void TearDown() override {
    EXPECT_EQ(read_file(folder / "out.vdb"), "old");
    EXPECT_EQ(folder.file_count(), 2);
  }

  void save_cube(int side, float value, float background = 0) const {
    const ReferenceGrid grid("heat", background);
    grid.fill({0, 0, 0}, side, value);
    ReferenceGrid::save(folder / "in.vdb", {grid, ReferenceGrid::of_vectors("wind")});
  }

  [[nodiscard]] Outcome diffuse(const std::string& arguments) const {
    return lacuna("diffuse --output out.vdb --image out.png " + arguments);
  }
};

TEST_F(DiffuseError, AMissingFile) {
  EXPECT_TRUE(diffuse("absent.vdb").failed("absent.vdb", "No such file"));
  EXPECT_TRUE(diffuse("'two\nlines.vdb'").failed("lines.vdb"));
}

TEST_F(DiffuseError, ATruncatedFile) {
  std::filesystem::resize_file(folder / "in.vdb", std::filesystem::file_size(folder / "in.vdb") / 2);
  EXPECT_TRUE(diffuse("in.vdb").failed("in.vdb", "truncated"));
}

TEST_F(DiffuseError, AnUnknownGrid) { EXPECT_TRUE(diffuse("in.vdb --grid fuel").failed("'fuel'", "'heat'", "'wind'")); }

TEST_F(DiffuseError, BadOptions) {
  for (const std::string option :
       {"--rate -1", "--rate nan", "--rate inf", "--rate fast", "--rate ''", "--steps -1", "--steps 1.5",
        "--steps 99999999999", "--memory-limit lots", "--emit ir", "--device gpu", "--fast"}) {
    EXPECT_TRUE(diffuse("in.vdb " + option).failed(option.substr(0, option.find(' ')))) << option;
  }
  EXPECT_TRUE(diffuse("--threads -1").failed("threads"));
  EXPECT_TRUE(diffuse("--grid heat").failed("--grid"));
  EXPECT_TRUE(diffuse("''").failed("empty"));
  EXPECT_TRUE(lacuna("diffuse --emit python").failed("python"));
  EXPECT_TRUE(lacuna("").failed("subcommand"));
  EXPECT_TRUE(lacuna("confuse").failed("confuse"));
}

TEST_F(DiffuseError, ADeviceThatCannotBeUsed) {
  const std::string hidden = "CUDA_VISIBLE_DEVICES=-1 LACUNA_SIMULATOR_DEVICES=0";
  for (const std::string command : {"diffuse in.vdb --output out.vdb", "layouts in.vdb", "info a.mtx", "solve a.mtx"}) {
    EXPECT_TRUE(lacuna(command + " --device cuda", hidden).failed("cannot use CUDA")) << command;
  }
}

TEST_F(DiffuseError, InputThatIsNotFinite) {
  save_cube(2, NAN);
  EXPECT_TRUE(diffuse("in.vdb").failed("'heat'", "NaN"));
  save_cube(2, 1, INFINITY);
  EXPECT_TRUE(diffuse("in.vdb --implicit").failed("'heat'", "infinity"));
}

TEST_F(DiffuseError, StepsThatBlowUp) {
  EXPECT_TRUE(diffuse("in.vdb --rate 0.3 --steps 50").failed("1/6", "--implicit", "--allow-unstable"));
  EXPECT_TRUE(diffuse("in.vdb --rate 5 --steps 100 --allow-unstable").failed("not finite", "1/6", "--implicit"));
}

TEST_F(DiffuseError, TheMemoryLimit) {
  save_cube(256, 1);
  EXPECT_TRUE(diffuse("in.vdb --memory-limit 16M").failed("memory", "16"));
}

TEST_F(DiffuseError, AnOutputThatCannotBeWrittenIsFoundBeforeTheWork) {
  EXPECT_TRUE(lacuna("diffuse absent.vdb --output out.vdb --image nowhere/out.png").failed("nowhere/out.png"));
  EXPECT_TRUE(lacuna("diffuse absent.vdb --output .").failed("folder"));
  EXPECT_TRUE(lacuna("diffuse absent.vdb --output out.vdb --image ./out.vdb").failed("two outputs"));
}

TEST_F(DiffuseError, AWriteThatFailsPartWay) {
  EXPECT_TRUE(lacuna("diffuse in.vdb --output out.vdb", "ulimit -f 2;").failed("out.vdb", "File too large"));
}

TEST_F(DiffuseError, AFailureOfTheSecondOutputHoldsBackTheFirst) {
  EXPECT_TRUE(lacuna("diffuse in.vdb --output out.vdb --image /dev/full").failed("/dev/full", "No space"));
}

TEST_F(DiffuseError, AReportThatCannotBePrinted) {
  EXPECT_TRUE(lacuna("diffuse in.vdb >/dev/full").failed("No space"));
}

}  // namespace
}  // namespace lacuna::testing
