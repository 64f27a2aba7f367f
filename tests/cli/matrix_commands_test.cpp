// `lacuna info` and `lacuna solve`.
#include <nlohmann/json.hpp>

#include <iterator>
#include <sstream>

#include "tests/cli/command.hpp"
#include "tests/support/png.hpp"
#include "tests/support/solids.hpp"

namespace lacuna::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

class MatrixCommands : public CommandFixture {
 protected:
  /// The values go down the columns.
  void save(const std::string& name, const std::string& size, std::string values) const {
    std::ranges::replace(values, ' ', '\n');
    write_file(folder / name, "%%MatrixMarket matrix array real general\n" + size + "\n" + values);
  }

  [[nodiscard]] nlohmann::json json(const std::string& arguments) const {
    const Outcome outcome = lacuna(arguments + " --json");
    EXPECT_TRUE(outcome.succeeded());
    return nlohmann::json::parse(outcome.out);
  }
};

TEST_F(MatrixCommands, InfoDescribesAMatrix) {
  write_file(folder / "a.mtx", "%%MatrixMarket matrix coordinate real symmetric\n3 3 3\n1 1 1\n3 1 2\n2 2 0\n");
  EXPECT_EQ(json("info a.mtx"), nlohmann::json::parse(R"({
    "rows": 3, "columns": 3, "nonzeros": 4, "stored_zeros": 1, "not_finite": 0, "zero_diagonals": 2, "bandwidth": 2,
    "symmetric": true, "frobenius_norm": 3, "one_norm": 3, "infinity_norm": 3})"));
  EXPECT_THAT(lacuna("info a.mtx").out, AllOf(HasSubstr("3 x 3, symmetric"), HasSubstr("3 Frobenius")));
  save("a.mtx", "1 2", "nan 1");
  EXPECT_EQ(json("info a.mtx")["not_finite"], 1);
  EXPECT_TRUE(json("info a.mtx")["frobenius_norm"].is_null());
}

TEST_F(MatrixCommands, InfoDrawsThePattern) {
  save("a.mtx", "1 4", "1 0 -1 inf");
  ASSERT_TRUE(lacuna("info a.mtx --image a.png").succeeded());
  const Image small = read_png(folder / "a.png");
  EXPECT_EQ(std::pair(small.width(), small.height()), std::pair(1024, 256));
  EXPECT_GT(small.at(255, 255).blue, 2 * small.at(255, 255).red);
  EXPECT_EQ(small.at(256, 0), (Color{255, 255, 255}));
  EXPECT_GT(small.at(512, 0).red, 2 * small.at(512, 0).blue);
  EXPECT_EQ(small.at(1023, 0), Color{});

  write_file(folder / "a.mtx",
             "%%MatrixMarket matrix coordinate real general\n3000000 2 2\n3000000 1 1\n2999999 2 -5\n");
  ASSERT_TRUE(lacuna("info a.mtx --image a.png").succeeded());
  const Image tall = read_png(folder / "a.png");
  EXPECT_EQ(std::pair(tall.width(), tall.height()), std::pair(1, 1024));
  EXPECT_EQ(tall.at(0, 1023), small.at(512, 0));
}

TEST_F(MatrixCommands, SolvePicksAMethodAndFallsBack) {
  for (const auto& [values, method, failures] :
       {std::tuple{"2 1 1 3", "llt", 0}, {"0 1 1 0", "ldlt", 0}, {"1 2 2 1", "ldlt", 1}, {"4 2 1 3", "lu", 0}}) {
    save("a.mtx", "2 2", values);
    const nlohmann::json report = json("solve a.mtx --output x.mtx");
    EXPECT_EQ(report["method"], method);
    EXPECT_EQ(report["failed_methods"].size(), failures);
    EXPECT_LT(report["backward_error"], 1e-15);
    EXPECT_EQ(read_file(folder / "x.mtx"), "%%MatrixMarket matrix array real general\n2 1\n1\n1\n");
  }
  EXPECT_THAT(lacuna("solve a.mtx --ordering colamd").out, AllOf(HasSubstr("colamd"), HasSubstr("backward error")));
}

TEST_F(MatrixCommands, SolveTakesManyRightHandSidesAndKeepsEveryDigit) {
  save("a.mtx", "2 2", "3 0 0 -1");
  save("b.mtx", "2 3", "1 2 0 0 6 1e-7");
  const nlohmann::json report = json("solve a.mtx --rhs b.mtx --method ldlt --output x.mtx");
  EXPECT_EQ(report["inertia"]["negative"], 1);
  EXPECT_EQ(report["determinant_sign"], -1);
  EXPECT_THAT(read_file(folder / "x.mtx"), ::testing::EndsWith("2 3\n0.3333333333333333\n-2\n0\n0\n2\n-1e-07\n"));
  ASSERT_TRUE(lacuna("solve a.mtx --rhs b.mtx --output x.mtx.gz").succeeded());
  EXPECT_EQ(json("info x.mtx.gz"), json("info x.mtx"));
}

TEST_F(MatrixCommands, SolveIteratesWithEachMethodAndPreconditioner) {
  save("a.mtx", "4 4", "4 1 0 1 1 4 1 0 0 1 4 1 1 0 1 4");
  save("b.mtx", "4 2", "10 12 18 20 0 0 0 0");
  for (const auto& [method, more] : {std::pair{"cg", ""},
                                     {"cg", "--preconditioner ic"},
                                     {"minres", "--preconditioner block-jacobi --block-size 2"},
                                     {"bicgstab", "--preconditioner ilu"},
                                     {"gmres", "--preconditioner none --restart 2"}}) {
    const nlohmann::json report =
        json(std::string("solve a.mtx --rhs b.mtx --output x.mtx --tolerance 1e-13 --method ") + method + " " + more);
    EXPECT_EQ(report["method"], method);
    EXPECT_GT(report["iterations"], 0);
    EXPECT_LE(report["relative_residual"], 1e-13);
    std::istringstream numbers(read_file(folder / "x.mtx"));
    numbers.ignore(100, '\n');
    for (const double expected : {4, 2, 1, 2, 3, 4, 0, 0, 0, 0}) {
      EXPECT_NEAR(*std::istream_iterator<double>(numbers), expected, 1e-11);
    }
  }
  EXPECT_THAT(lacuna("solve a.mtx --method cg").out, AllOf(HasSubstr("jacobi"), HasSubstr("relative residual")));
}

TEST_F(MatrixCommands, AnIterativeFailureGivesItsCauseAndLeavesTheOutputAlone) {
  write_file(folder / "x.mtx", "earlier");
  const auto solve = [&](const char* values, const std::string& arguments) {
    save("a.mtx", "2 2", values);
    return lacuna("solve a.mtx --output x.mtx " + arguments);
  };
  EXPECT_TRUE(solve("4 2 1 3", "--method minres").failed("a.mtx", "minres", "not symmetric"));
  EXPECT_TRUE(solve("1 0 0 -2", "--method cg").failed("not positive definite"));
  EXPECT_TRUE(solve("1 0 0 nan", "--method gmres").failed("(1, 1)", "nan"));
  EXPECT_TRUE(solve("4 1 1 2", "--method cg --max-iterations 1").failed("ran out"));
  for (const auto& [arguments, phrase] : {std::pair{"--method cg --tolerance -1", "tolerance"},
                                          {"--method cg --tolerance nan", "tolerance"},
                                          {"--method cg --preconditioner best", "ilu"},
                                          {"--method cg --preconditioner block-jacobi", "--block-size"},
                                          {"--method cg --block-size 3", "blocks of size 3"},
                                          {"--method cg --ordering amd", "--ordering needs"},
                                          {"--method cg --restart 5", "--method gmres"},
                                          {"--method gmres --restart 0", "restart"},
                                          {"--tolerance 1e-3", "--method cg"}}) {
    EXPECT_TRUE(solve("1 0 0 1", arguments).failed(phrase));
  }
  EXPECT_EQ(read_file(folder / "x.mtx"), "earlier");
}

TEST_F(MatrixCommands, LeastSquaresFitsALine) {
  save("a.mtx", "3 2", "1 1 1 0 1 2");
  save("b.mtx", "3 1", "1 2 6");
  EXPECT_NEAR(json("solve a.mtx --rhs b.mtx --method least-squares --output x.mtx")["residual"], std::sqrt(1.5), 1e-14);
  EXPECT_THAT(read_file(folder / "x.mtx"), HasSubstr("2 1\n0.5\n2.5\n"));
  EXPECT_THAT(lacuna("solve a.mtx --method least-squares").out, HasSubstr("3 x 2"));
  EXPECT_TRUE(lacuna("solve a.mtx").failed("--method least-squares"));
  EXPECT_TRUE(lacuna("solve a.mtx --method least-squares --ordering amd").failed("--ordering"));
  save("a.mtx", "3 2", "1 1 1 2 2 2");
  EXPECT_TRUE(lacuna("solve a.mtx --method least-squares").failed("a.mtx", "rank-deficient"));
}

TEST_F(MatrixCommands, AFreeSpringHasASolutionAndEigenpairs) {
  save("a.mtx", "2 2", "1 -1 -1 1");
  save("b.mtx", "2 1", "1 -1");
  save("m.mtx", "2 2", "1 0 0 4");
  EXPECT_EQ(json("solve a.mtx --rhs b.mtx --allow-singular")["nullity"], 1);
  const auto are = [](std::vector<double> values) {
    return ::testing::Pointwise(::testing::DoubleNear(1e-12), values);
  };
  const auto values = [&](const std::string& arguments) {
    return json(arguments)["eigenvalues"].get<std::vector<double>>();
  };
  EXPECT_THAT(values("solve a.mtx --eigenpairs 2 --mass m.mtx --output x.mtx"), are({0, 1.25}));
  EXPECT_THAT(read_file(folder / "x.mtx"),
              ::testing::ContainsRegex("2 2\n0.4472[0-9]*\n0.4472[0-9]*\n0.8944[0-9]*\n-0.2236"));
  EXPECT_THAT(values("solve a.mtx --eigenpairs 1 --nearest-to 1.5"), are({2}));
  EXPECT_THAT(lacuna("solve a.mtx --eigenpairs 1 --nearest-to -1").out, HasSubstr("none was missed"));
  EXPECT_TRUE(lacuna("solve a.mtx --eigenpairs 3").failed("only 2"));
  EXPECT_TRUE(lacuna("solve a.mtx --eigenpairs 0").failed("positive"));
  EXPECT_TRUE(lacuna("solve a.mtx --eigenpairs 1 --mass b.mtx").failed("b.mtx", "2 x 1"));
  EXPECT_TRUE(lacuna("solve a.mtx --eigenpairs 1 --rhs b.mtx").failed("--rhs"));
  EXPECT_TRUE(lacuna("solve a.mtx --mass m.mtx").failed("--eigenpairs"));
  EXPECT_TRUE(lacuna("solve a.mtx --eigenpairs 1 --mass m.mtx --output m.mtx").failed("m.mtx"));
}

TEST_F(MatrixCommands, MultigridIsFasterWithThePointsOfABeam) {
  LACUNA_ONLY_ON(Device::cpu);
  Context context;
  const Solid<3> beam(70, 3, 3);
  const Array<double, 2> points(context, {beam.size() / 3, 3});
  points.assign(std::span(beam.points()[0].data(), beam.size()));
  write_matrix_market(folder / "a.mtx", beam.stiffness(context));
  write_matrix_market(folder / "p.mtx", points);
  const std::string solve = "solve a.mtx --method cg --preconditioner multigrid";
  EXPECT_LT(2 * json(solve + " --points p.mtx")["iterations"].get<int>(),
            json(solve + " --block-size 3")["iterations"]);
  save("p.mtx", "1 3", "0 0 0");
  EXPECT_TRUE(lacuna(solve + " --points p.mtx").failed("p.mtx", "1 x 3"));
  EXPECT_TRUE(lacuna("solve a.mtx --method cg --points p.mtx").failed("--preconditioner multigrid"));
}

TEST_F(MatrixCommands, AnEmptySystemIsLegal) {
  save("a.mtx", "0 0", "");
  EXPECT_EQ(json("solve a.mtx --method cg")["iterations"], 0);
  EXPECT_EQ(json("solve a.mtx")["backward_error"], 0);
  EXPECT_EQ(json("info a.mtx --image a.png")["rows"], 0);
}

TEST_F(MatrixCommands, AFailureGivesItsCauseAndLeavesTheOutputAlone) {
  write_file(folder / "x.mtx", "earlier");
  const auto solve = [&](const char* size, const char* values, const std::string& arguments = "") {
    save("a.mtx", size, values);
    return lacuna("solve a.mtx --output x.mtx " + arguments);
  };
  EXPECT_TRUE(solve("2 2", "1 2 2 4").failed("a.mtx", "singular", "column 1"));
  EXPECT_TRUE(solve("2 2", "4 2 1 3", "--method llt").failed("not symmetric"));
  EXPECT_TRUE(solve("2 2", "1 2 2 1", "--method llt").failed("not positive definite"));
  EXPECT_TRUE(solve("2 2", "1 0 0 nan").failed("(1, 1)", "nan"));
  EXPECT_TRUE(solve("1 2", "1 2").failed("not square"));
  EXPECT_TRUE(solve("1 1", "one").failed("a.mtx", "line 3"));
  EXPECT_TRUE(solve("1 1", "1", "--method qr").failed("--method", "qr"));
  EXPECT_TRUE(solve("1 1", "1", "--ordering best").failed("--ordering", "metis"));
  save("b.mtx", "2 1", "1 inf");
  EXPECT_TRUE(solve("1 1", "1", "--rhs b.mtx").failed("b.mtx", "2 x 1"));
  EXPECT_TRUE(solve("2 2", "1 0 0 1", "--rhs b.mtx").failed("right-hand side is inf"));
  EXPECT_EQ(read_file(folder / "x.mtx"), "earlier");
  EXPECT_TRUE(lacuna("solve missing.mtx --output no/x.mtx").failed("no/x.mtx"));
  EXPECT_TRUE(lacuna("info missing.mtx").failed("missing.mtx"));
  EXPECT_TRUE(lacuna("info").failed("required"));
}

}  // namespace
}  // namespace lacuna::testing
