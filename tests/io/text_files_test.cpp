// Every text format, as people really save it.
#include <gmock/gmock.h>

#include <clocale>

#include <lacuna/io.hpp>
#include <lacuna/linalg.hpp>

#include "tests/support/errors.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {
namespace {

/// Each holds the numbers 150 and 0.5.
struct Format {
  std::string name;
  std::string text;
  std::function<std::vector<double>(const std::filesystem::path&)> read;
};

void PrintTo(const Format& format, std::ostream* stream) { *stream << format.name; }

template <int Corners>
std::vector<double> numbers_of(const Mesh<Corners>& mesh) {
  return {mesh.points.at(mesh.elements.at(0)[1]).x(), mesh.points.at(mesh.elements.at(0)[2]).y()};
}

std::vector<Format> formats() {
  const auto matrix = [](const auto& path) {
    Context context;
    const SparseMatrix<double> a = read_matrix_market(context, path);
    return std::vector{a.coeff(0, 0), a.coeff(1, 0)};
  };
  const auto solid = [](const auto& path) { return numbers_of(read_tetrahedra(path)); };
  const auto surface = [](const auto& path) { return numbers_of(read_triangles(path)); };
  return {{"matrix", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 150.0\n2 1 0.5\n", matrix},
          {"obj", "v 0 0 0\nv 150.0 0 0\nv 0 0.5 0\nf 1 2 3\n",
           [](const auto& path) { return numbers_of(read_obj(path)); }},
          {"off", "OFF\n3 1 0\n0 0 0\n150.0 0 0\n0 0.5 0\n3 0 1 2\n", surface},
          {"ply",
           "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nelement face 1\n"
           "property list uchar int vertex_indices\nend_header\n0 0\n150.0 0\n0 0.5\n3 0 1 2\n",
           surface},
          {"stl",
           "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 150.0 0 0\nvertex 0 0.5 0\nendloop\n"
           "endfacet\nendsolid a\n",
           surface},
          {"gmsh",
           "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n4\n1 0 0 0\n2 150.0 0 0\n3 0 0.5 0\n4 0 0 1\n$EndNodes\n"
           "$Elements\n1\n1 4 0 1 2 3 4\n$EndElements\n",
           solid},
          {"medit",
           "MeshVersionFormatted 1\nDimension 3\nVertices\n4\n0 0 0 0\n150.0 0 0 0\n0 0.5 0 0\n0 0 1 0\nTetrahedra\n1\n"
           "1 2 3 4 0\nEnd\n",
           solid}};
}

class TextFiles : public ::testing::TestWithParam<Format> {
 protected:
  static std::string with(const std::string& from, const std::string& to) {
    std::string text = GetParam().text;
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
      text.replace(at, from.size(), to);
    return text;
  }

  std::vector<double> read(const std::string& text) const {
    write_file(folder / "file", text);
    return GetParam().read(folder / "file");
  }

  ScratchFolder folder;
  std::vector<double> expected{150, 0.5};
};

TEST_P(TextFiles, ReadTheSameHoweverTheyWereSaved) {
  const std::string& clean = GetParam().text;
  std::string capitals = clean;
  for (char& letter : capitals) letter = static_cast<char>(std::toupper(letter));
  for (const std::string& text :
       {clean, capitals, "\xEF\xBB\xBF" + clean, "\n" + clean, clean.substr(0, clean.size() - 1), with("\n", "\r\n"),
        with("\n", "\r"), with("\n", " \n\n  "), with(" ", "\t"), with("150.0", "1.5D+02"), with("150.0", "+150"),
        with("150.0", "0.15+003"), with("0.5", ".5")})
    EXPECT_EQ(read(text), expected) << text;
}

TEST_P(TextFiles, NameWhatCannotBeRead) {
  EXPECT_TRUE(throws<FileError>([&] { read(with("0.5", "0,5")); }, "line ", "'0,5'", "decimal point"));
  EXPECT_TRUE(throws<FileError>([&] { read("\xFF\xFE" + GetParam().text); }, "UTF-16"));
  for (const char* word : {"1-100", "1.5+2", "1.5e1+002", "1d", "1d2d3", "nand0"})
    EXPECT_TRUE(throws<FileError>([&] { read(with("0.5", word)); }, "not a number")) << word;
}

INSTANTIATE_TEST_SUITE_P(, TextFiles, ::testing::ValuesIn(formats()));

/// Gives the whole process a German locale, which is built here since few machines have one installed.
class DecimalComma : public ::testing::Test {
 protected:
  void SetUp() override {
    const std::string command = "localedef -i de_DE -f ISO-8859-1 '" + (folder / "de_DE").string() + "' 2>/dev/null";
    if (std::system(command.c_str()) != 0) GTEST_SKIP() << "the sources of the locales are not installed";
    setenv("LOCPATH", (folder / ".").c_str(), 1);
    std::locale::global(std::locale("de_DE"));
    ASSERT_STREQ(std::localeconv()->decimal_point, ",");
  }

  void TearDown() override {
    std::locale::global(std::locale::classic());
    unsetenv("LOCPATH");
  }

  ScratchFolder folder;
};

TEST_F(DecimalComma, ChangesNothingThatIsReadOrWritten) {
  for (const Format& format : formats()) {
    write_file(folder / "file", format.text);
    EXPECT_THAT(format.read(folder / "file"), ::testing::ElementsAre(150, 0.5)) << format.name;
  }
  Context context;
  write_matrix_market(folder / "file", Array<double>(context, std::vector(1000, 1234.5)));
  EXPECT_THAT(read_file(folder / "file"), ::testing::HasSubstr("\n1000 1\n1234.5\n"));
  write_obj(folder / "file", {{{1234.5, 0, 0}}, {}});
  EXPECT_EQ(read_file(folder / "file"), "v 1234.5 0 0\n");
}

}  // namespace
}  // namespace lacuna::testing
