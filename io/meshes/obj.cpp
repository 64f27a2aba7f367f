// Wavefront OBJ.
#include <fmt/compile.h>

#include <algorithm>
#include <array>

#include "core/text/line_writer.hpp"
#include "io/meshes/readers.hpp"

namespace lacuna::detail {
namespace {

/// The statements that add nothing to the surface. Not among them: `surf`, a free-form surface, and `call`, a file.
bool is_left_out(std::string_view keyword) {
  constexpr std::array keywords{"vn",        "vt",    "vp",    "vc",       "vw",      "t",      "g",      "o",
                                "s",         "mg",    "l",     "p",        "curv",    "curv2",  "cstype", "deg",
                                "bmat",      "step",  "parm",  "trim",     "hole",    "scrv",   "sp",     "end",
                                "con",       "ctech", "stech", "usemtl",   "mtllib",  "usemap", "maplib", "shadow_obj",
                                "trace_obj", "lod",   "bevel", "c_interp", "d_interp"};
  return std::ranges::count(keywords, keyword) > 0;
}

class ObjReader {
 public:
  explicit ObjReader(WordReader& file) : file_(file) {}

  Polygons run() {
    while (file_.next_record()) {
      file_.join_continued_lines();
      if (file_.is_at_end_of_record()) continue;
      const std::string keyword = lower_case(file_.next_word());
      if (keyword == "v") {
        read_vertex();
      } else if (keyword == "f" || keyword == "fo") {
        read_face();
      } else if (!is_left_out(keyword)) {
        file_.reject("{} begins no line of an OBJ file of polygons", shown(keyword));
      }
    }
    if (highest_corner_ > count_points(mesh_)) {
      file_.reject_at(line_of_highest_, fmt::format("a face has the corner {}, but the points go from 1 to {}",
                                                    highest_corner_, count_points(mesh_)));
    }
    return std::move(mesh_);
  }

 private:
  /// A weight or a color may follow.
  void read_vertex() {
    for (int axis = 0; axis < 3; ++axis)
      add_coordinate(file_, mesh_, axis == 2 && file_.is_at_end_of_record() ? 0 : read_coordinate(file_));
  }

  /// A corner is `point`, `point/texture`, `point//normal` or all three. A negative number counts back from the last
  /// point, and a positive one may be that of a point which comes later.
  int read_corner() {
    const std::string_view word = file_.next_word();
    const std::int64_t points = count_points(mesh_);
    const std::int64_t number = file_.to_integer(word.substr(0, word.find('/')), "a corner", INT_MIN, INT_MAX);
    if (number == 0 || number < -points)
      file_.reject("a face has the corner {}, but the points so far go from 1 to {}", number, points);
    if (number > highest_corner_) {
      highest_corner_ = number;
      line_of_highest_ = file_.line();
    }
    return static_cast<int>(number > 0 ? number - 1 : points + number);
  }

  void read_face() {
    int size = 0;
    for (; !file_.is_at_end_of_record(); ++size) mesh_.corners.push_back(read_corner());
    if (size < 3) file_.reject("a face has {} corners, and needs at least 3", size);
    mesh_.sizes.push_back(size);
  }

  WordReader& file_;
  Polygons mesh_;
  std::int64_t highest_corner_ = 0;
  std::int64_t line_of_highest_ = 0;
};

}  // namespace

Polygons read_obj_polygons(WordReader& file) { return ObjReader(file).run(); }

void write_obj(const std::filesystem::path& path, std::span<const double> coordinates, std::span<const int> corners) {
  const std::int64_t points = std::ssize(coordinates) / 3;
  LineWriter file(path);
  if (points == 0) file.print(FMT_COMPILE("# no points\n"));  // an empty file is taken for a failed export
  for (std::size_t k = 0; k < coordinates.size(); k += 3) {
    if (!std::ranges::all_of(coordinates.subspan(k, 3), [](double x) { return std::isfinite(x); }))
      fail("cannot write '{}': point {} is not finite", path.string(), k / 3);
    file.print(FMT_COMPILE("v {} {} {}\n"), coordinates[k], coordinates[k + 1], coordinates[k + 2]);
  }
  for (std::size_t k = 0; k < corners.size(); k += 3) {
    if (!std::ranges::all_of(corners.subspan(k, 3), [&](int corner) { return corner >= 0 && corner < points; }))
      fail("cannot write '{}': triangle {} has a corner that is not one of the {} points", path.string(), k / 3,
           points);
    file.print(FMT_COMPILE("f {} {} {}\n"), corners[k] + 1, corners[k + 1] + 1, corners[k + 2] + 1);
  }
  file.commit();
}

}  // namespace lacuna::detail
