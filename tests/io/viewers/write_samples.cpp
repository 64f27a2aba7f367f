// `write_samples FOLDER` writes the files that readers_test.py reads.
#include <cmath>
#include <cstdio>
#include <numeric>

#include <lacuna/io.hpp>

namespace {

namespace lc = lacuna;
using Path = std::filesystem::path;

const std::vector<Eigen::Vector3d> cube{{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0},
                                        {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}};

template <class T>
std::vector<T> counting(int count, T first = 0) {
  std::vector<T> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

void write_shapes(lc::Context& context, const Path& folder) {
  const lc::Array<Eigen::Vector3d> points(context, cube);
  const auto write = [&](const std::string& name, int corners, const std::vector<int>& indices, bool is_flat = false) {
    const int count = static_cast<int>(indices.size()) / corners;
    lc::write_vtu(folder / (name + ".vtu"), {.points = points,
                                             .cells = lc::Array<int, 2>(context, {count, corners}, indices),
                                             .quadrilaterals = is_flat,
                                             .cell_values = {{"number", counting<double>(count, 0.5)}}});
  };
  write("line", 2, {0, 6, 1, 2});
  write("triangle", 3, {0, 1, 2, 0, 2, 3});
  write("quad", 4, {0, 1, 2, 3, 4, 5, 6, 7}, true);
  write("tetra", 4, {0, 1, 3, 4, 1, 2, 3, 6});
  write("hexahedron", 8, counting<int>(8));
}

void write_particles(const Path& folder) {
  const std::vector<Eigen::Vector2f> points{{1, 2}, {3, 4}};
  const Eigen::Matrix3d stress{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
  lc::write_vtu(folder / "particles.vtu", {.points = points,
                                           .point_values = {{"<\"\xcf\x81\"> & more", std::vector{0.1, double{NAN}}},
                                                            {"velocity", points},
                                                            {"stress", std::vector<Eigen::Matrix3d>{stress, -stress}},
                                                            {"is fixed", std::vector{true, false}},
                                                            {"id", std::vector<std::int64_t>{-1, INT64_MAX}},
                                                            {"phase", std::vector<std::int8_t>{-3, 3}}},
                                           .point_colors = std::vector<lc::Color>{{255, 0, 1}, {2, 3, 4}}});
  lc::MeshOutput alike{.points = Eigen::MatrixXd::Zero(4, 3)};
  for (int k = 0; k < 9; ++k) alike.point_values.push_back({std::to_string(k), counting<float>(4, 10.0F * k)});
  lc::write_vtu(folder / "alike.vtu", alike);
  lc::write_vtu(folder / "empty.vtu",
                {.points = std::vector<Eigen::Vector3d>{}, .point_values = {{"mass", counting<float>(0)}}});
}

void write_surfaces(const Path& folder) {
  lc::MeshOutput mesh{.points = cube,
                      .cells = std::vector<Eigen::Vector3i>{{0, 1, 2}, {4, 6, 7}},
                      .point_values = {{"heat", counting<float>(8)}, {"normal", cube}, {"shift", cube}},
                      .point_colors = cube};
  lc::write_ply(folder / "surface.ply", mesh);
  mesh.cell_colors = std::vector<std::array<int, 4>>{{1, 2, 3, 4}, {5, 6, 7, 255}};
  mesh.cell_values = {{"part", std::vector<std::int64_t>{-7, 7}}};
  lc::write_ply(folder / "faces.ply", mesh);
}

void write_grids(lc::Context& context, const Path& folder) {
  const lc::Array<float, 3> density(context, {18, 3, 2}, counting<float>(18 * 3 * 2));
  const lc::Array<Eigen::Vector3d, 3> shift(context, {19, 4, 3});
  shift.write({17, 2, 1}, {1, 2, 3});
  lc::write_vti(folder / "grid.vti", {.point_values = {{"shift", shift}},
                                      .cell_values = {{"density", density}},
                                      .origin = {-1, 0.1, 2},
                                      .spacing = {0.5, 1, 2}});
  lc::VtkSeries series(folder / "waves & more.pvd");
  for (const int frame : {0, 1, 2}) {
    const lc::Array<int, 2> wave(context, {2, 3}, counting<int>(6, 10 * frame));
    series.write_vti(0.1 * frame, {.point_values = {{"wave", wave}}, .spacing = {0.5, 0.25}});
  }
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 2) return 2;
  lc::Context context;
  write_shapes(context, arguments[1]);
  write_particles(arguments[1]);
  write_surfaces(arguments[1]);
  write_grids(context, arguments[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
