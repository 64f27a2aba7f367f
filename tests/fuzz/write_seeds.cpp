// `write_seeds FOLDER` writes small valid files for each fuzzer to start from.
#include <lacuna/io.hpp>

#include "tests/io/every_node.hpp"
#include "tests/io/reference_grid.hpp"
#include "tests/support/files.hpp"

namespace lacuna::testing {
namespace {

constexpr std::pair<const char*, const char*> texts[] = {
    {"matrix", "%%MatrixMarket matrix coordinate real symmetric\n% note\n3 3 3\n1 1 1.5D+02\n3 1 -.5\n2 2 nan\n"},
    {"matrix", "%%MatrixMarket matrix coordinate pattern general\n2 3 2\n1 3\n2 1\n"},
    {"matrix", "%%MatrixMarket matrix array integer skew-symmetric\r\n3 3\r\n1\r\n2\r\n3\r\n"},
    {"surface", "OFF\n4 1 0\n0 0 0\n2 1 0\n0 2 0\n1 1 0\n4 0 1 2 3\n"},
    {"surface",
     "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nelement face 1\n"
     "property list uchar int vertex_indices\nend_header\n0 0\n1 0\n0 1\n3 0 1 2\n"},
    {"surface",
     "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\n"
     "endsolid a\n"},
    {"surface", "# note\nv 0 0 0\nv 1 0 0 1\nv 0 1 0\nv 1 1 0\nvn 0 0 1\nusemtl a\nf 1/1/1 2//1 \\\n-1 3\n"},
    {"tetrahedra",
     "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n4\n1 0 0 0\n2 1 0 0\n3 0 1 0\n9 0 0 1\n$EndNodes\n$Elements\n2\n"
     "1 2 1 7 1 2 3\n2 4 2 0 0 1 2 3 9\n$EndElements\n"},
    {"tetrahedra",
     "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Entities\n0 0 0 0\n$EndEntities\n$Nodes\n1 4 1 4\n3 1 0 4\n1\n2\n3\n4\n0 "
     "0 0\n"
     "1 0 0\n0 1 0\n0 0 1\n$EndNodes\n$Elements\n1 1 1 1\n3 1 4 1\n1 1 2 3 4\n$EndElements\n"},
    {"tetrahedra",
     "MeshVersionFormatted 1\nDimension 3\nVertices\n4\n0 0 0 0\n1 0 0 0\n0 1 0 0\n0 0 1 0\nTriangles\n1\n1 2 3 0\n"
     "Tetrahedra\n1\n1 2 3 4 0\nEnd\n"}};

void write_seeds(const std::filesystem::path& folder) {
  auto path_for = [&, count = 0](const char* reader) mutable {
    std::filesystem::create_directories(folder / reader);
    return folder / reader / std::to_string(++count);
  };
  for (const auto& [reader, text] : texts) write_file(path_for(reader), text);

  Context context;
  EveryNode all(context);
  all.fill();
  save_tree(path_for("restart"), all.tree);

  using enum ReferenceGrid::Format;
  const ReferenceGrid grid("fog", 1);
  grid.set({1, 2, 3}, 4);
  grid.set({1, 2, 4}, -1, /*active=*/false);
  grid.fill({8, 0, 0}, 8, 2);
  grid.use_frustum();
  for (const auto format : {blosc, zip, half, stream})
    ReferenceGrid::save(path_for("vdb"), {grid, grid.instance("twin")}, format);
  Layout<3> layout;
  const Node<3> cells = layout.root().dense(2);
  const auto wet = cells.place<bool>("wet");
  const auto wind = cells.place<Eigen::Vector3d>("wind");
  const Tree<3> tree = layout.finalize(context);
  write_vdb(path_for("vdb"), wet);
  write_vdb(path_for("vdb"), wind);
}

}  // namespace
}  // namespace lacuna::testing

int main(int count, char** arguments) try {
  if (count != 2) throw std::invalid_argument("usage: write_seeds FOLDER");
  lacuna::testing::write_seeds(arguments[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
