#include <fmt/format.h>

#include "tests/support/device.hpp"
#include "tests/support/device_vector.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"
#include "tests/support/matrices.hpp"
#include "tests/support/table.hpp"

namespace lacuna::testing {
namespace {

using Form = MatrixMarketForm;

class MatrixMarket : public ::testing::Test {
 protected:
  Sparse read(const std::string& text) {
    write_file(path, text);
    return read_matrix_market(context, path);
  }
  Dense read(const std::string& form, const std::string& body) {
    return dense(read("%%MatrixMarket matrix " + form + "\n" + body));
  }
  ::testing::AssertionResult refused(const std::string& form, const std::string& body, int line, const char* cause) {
    return throws<FileError>([&] { read(form, body); }, "a.mtx", fmt::format("line {}:", line), cause);
  }

  TestContext context;
  ScratchFolder folder;
  std::filesystem::path path = folder / "a.mtx";
};

TEST_F(MatrixMarket, FillsInTheOtherTriangle) {
  const Dense symmetric{{2, 1}, {1, 3}};
  EXPECT_TRUE(same(read("coordinate real symmetric", "2 2 3\n1 1 2\n2 1 1\n2 2 3\n"), symmetric));
  EXPECT_TRUE(same(read("coordinate integer symmetric", "2 2 3\n1 1 2\n1 2 1\n2 2 3\n"), symmetric));
  EXPECT_TRUE(same(read("array real symmetric", "2 2\n2\n1\n3\n"), symmetric));
  EXPECT_TRUE(same(read("coordinate real skew-symmetric", "2 2 1\n2 1 3\n"), Dense{{0, -3}, {3, 0}}));
  EXPECT_TRUE(same(read("array real skew-symmetric", "2 2\n3\n"), Dense{{0, -3}, {3, 0}}));
  EXPECT_TRUE(same(read("coordinate pattern symmetric", "3 3 2\n2 1\n2 3\n"), Dense{{0, 1, 0}, {1, 0, 1}, {0, 1, 0}}));
}

TEST_F(MatrixMarket, DoesNotDoubleAFileThatListsBothTriangles) {
  EXPECT_TRUE(same(read("coordinate real symmetric", "2 2 4\n1 1 2\n2 1 1\n1 2 1\n2 2 3\n"), Dense{{2, 1}, {1, 3}}));
  EXPECT_TRUE(same(read("coordinate real skew-symmetric", "2 2 2\n2 1 3\n1 2 -3\n"), Dense{{0, -3}, {3, 0}}));
  EXPECT_TRUE(
      same(read("coordinate unsigned-integer symmetric", "2 2 3\n2 1 1\n1 2 3\n2 1 2\n"), Dense{{0, 3}, {3, 0}}));
}

TEST_F(MatrixMarket, ReadsNumbersAndLinesAsPeopleWriteThem) {
  const Sparse a = read(
      "\xEF\xBB\xBF%%MatrixMarket MATRIX Coordinate Real General\r\n% a comment\r\n\r\n"
      "1\t4\t4\r\n1 1 1.5D+02\r\n 1 2 +3 \r1 3 .5\n1 4 -inf");
  EXPECT_TRUE(same(dense(a), Dense{{150, 3, 0.5, -INFINITY}}));
  EXPECT_TRUE(std::isnan(read("array real general", "1 1\nNaN\n")(0, 0)));
  EXPECT_EQ(read("coordinate real general", "0 0 0\n").size(), 0);
}

TEST_F(MatrixMarket, NamesTheLineAndCauseOfAFault) {
  const std::string general = "coordinate real general";
  EXPECT_TRUE(refused(general, "2 2 3\n1 1 1\n", 3, "after 1 of its 3 entries"));
  EXPECT_TRUE(refused(general, "2 2 1\n1 1 1\n2 2 1\n", 4, "more than the 1 entries"));
  EXPECT_TRUE(refused(general, "2 2 1\n0 1 1\n", 3, "the row is '0'; it must be from 1 to 2"));
  EXPECT_TRUE(refused(general, "2 2 1\n1 1 1,5\n", 3, "'1,5', which is not a number"));
  EXPECT_TRUE(refused(general, "2 2 1\n1 1 1 2\n", 3, "goes on with '2'"));
  EXPECT_TRUE(refused(general, "2 2 1\n1 1 1e999\n", 3, "too large for double"));
  EXPECT_TRUE(refused(general, "3000000000 2 0\n", 2, "the number of rows"));
  EXPECT_TRUE(refused("coordinate complex general", "1 1 0\n", 1, "complex values are not supported"));
  EXPECT_TRUE(refused("coordinate integer general", "1 1 1\n1 1 0.5\n", 3, "file of integers"));
  EXPECT_TRUE(refused("coordinate real symmetric", "2 2 2\n2 1 1\n1 2 3\n", 4, "(1, 2) does not mirror (2, 1)"));
  EXPECT_TRUE(refused("coordinate real symmetric", "3 3 3\n2 1 1\n1 2 1\n3 1 1\n", 5, "(1, 3) does not mirror"));
  EXPECT_TRUE(refused("coordinate real skew-symmetric", "2 2 1\n1 1 4\n", 3, "diagonal"));
  EXPECT_TRUE(throws<FileError>([&] { read(""); }, "empty"));
  EXPECT_TRUE(throws<FileError>([&] { read("1 1 1\n"); }, "not a Matrix Market file"));
  EXPECT_TRUE(throws<FileError>([&] { return read_matrix_market(context, folder / "none"); }, "none", "No such file"));
  EXPECT_TRUE(throws<FileError>([&] { return read_matrix_market(context, folder / ""); }, "directory"));
}

TEST_F(MatrixMarket, AllocatesNothingOnTheWordOfAHeader) {
  EXPECT_TRUE(refused("coordinate real general", "2000000000 2 1000000000000000\n1 1 1\n", 3, "after 1 of"));
  EXPECT_TRUE(refused("array real general", "2000000000 2000000000\n1\n", 3, "after 1 of"));
  EXPECT_LT(context.statistics().peak_bytes_held, 1 << 20);
}

TEST_F(MatrixMarket, ReadsBackEveryFormThatItWrites) {
  const Dense lower{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}};
  const std::array<Dense, 3> patterns{lower, lower + lower.transpose(), lower - lower.transpose()};
  for (const auto format : {Form::Format::coordinate, Form::Format::array}) {
    for (const auto symmetry : {Form::Symmetry::general, Form::Symmetry::symmetric, Form::Symmetry::skew_symmetric}) {
      for (const auto& [field, value] : {std::pair{Form::Field::real, 1e-200 / 3}, {Form::Field::integer, 1e17}}) {
        const Sparse a = sparse(context, value * patterns.at(static_cast<int>(symmetry)));
        write_matrix_market(path, a, {format, field, symmetry});
        EXPECT_TRUE(same_bits(read_matrix_market(context, path), a)) << read_file(path);
      }
    }
  }
  write_matrix_market(path, sparse<float>(context, 7 * patterns[1]),
                      {.field = Form::Field::pattern, .symmetry = Form::Symmetry::symmetric});
  EXPECT_EQ(read_file(path), "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 2\n");
}

TEST_F(MatrixMarket, WritesNoFileThatWouldMisstateTheMatrix) {
  const Sparse a = sparse(context, Dense{{1, 0.5}, {0, 1}});
  EXPECT_TRUE(
      throws<UsageError>([&] { write_matrix_market(path, a, {.symmetry = Form::Symmetry::symmetric}); }, "(0, 1)"));
  EXPECT_TRUE(throws<UsageError>([&] { write_matrix_market(path, a, {.field = Form::Field::integer}); }, "0.5"));
  EXPECT_TRUE(throws<FileError>([&] { write_matrix_market(folder / "no/a.mtx", a); }, "no/a.mtx"));
  EXPECT_EQ(folder.file_count(), 0);
}

TEST_F(MatrixMarket, KeepsDenseArraysInColumnOrder) {
  const Array<double, 2> array(context, {2, 2});
  array.assign(std::vector{1.0, 2.0, 3.0, 0.1});
  write_matrix_market(path, array);
  EXPECT_EQ(read_file(path), "%%MatrixMarket matrix array real general\n2 2\n1\n3\n2\n0.1\n");
  EXPECT_EQ(read_dense_matrix_market(context, path).to_vector(), array.to_vector());
}

TEST_F(MatrixMarket, CompressesAndNoticesDamage) {
  const Sparse a = square(context, laplacian(20, 20, 20)) * (1.0 / 3);
  path += ".gz";
  write_matrix_market(path, a);
  const std::string bytes = read_file(path);
  EXPECT_TRUE(bytes.starts_with("\x1f\x8b"));
  EXPECT_TRUE(same_bits(read(bytes), a));
  EXPECT_TRUE(throws<FileError>([&] { read(bytes.substr(0, bytes.size() - 2)); }, "cut short"));
  std::string damaged = bytes;
  damaged[bytes.size() - 6] ^= 1;
  EXPECT_TRUE(throws<FileError>([&] { read(damaged); }, "damaged"));
}

TEST_F(MatrixMarket, WritesAnArrayThatHasGaps) {
  const DeviceVector<double> memory(context, {1, -1, 2, -1});
  write_matrix_market(path, Array<double>::borrow(context, memory.data(), 2, 2 * sizeof(double)));
  EXPECT_EQ(read_dense_matrix_market<double>(context, path).to_vector(), (std::vector{1.0, 2.0}));
}

TEST_F(MatrixMarket, ReadsOtherPeoplesFiles) {
  if (!test_data()) GTEST_SKIP() << "LACUNA_TEST_DATA is not set";
  const auto forms = *test_data() / "mm-forms";
  const auto rows = read_table(forms / "expected.tsv");
  ASSERT_FALSE(rows.empty());
  for (const auto& row : rows) {
    SCOPED_TRACE(row.at("file"));
    const auto load = [&](const char* key) { return read_matrix_market(context, forms / row.at(key)); };
    if (row.at("expected") == "reject") {
      const bool is_complex = row.at("form").find("complex") != std::string::npos;
      EXPECT_TRUE(throws<FileError>([&] { load("file"); }, "line ", is_complex ? "complex values are not" : ""));
      continue;
    }
    const Sparse a = load("file");
    if (row.at("shape") == "-") continue;
    EXPECT_EQ(fmt::format("{}x{}", a.rows(), a.columns()), row.at("shape"));
    EXPECT_EQ(a.is_symmetric(), row.at("symmetric") == "yes");
    EXPECT_NEAR(a.norm(), std::stod(row.at("frobenius")), 1e-13 * a.norm());
    EXPECT_TRUE(row.at("equals") == "-" || same(dense(a), dense(load("equals"))));
  }
}

}  // namespace
}  // namespace lacuna::testing
