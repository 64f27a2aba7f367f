// STL, in text or binary. Each facet has points of its own, so those at the same place are merged.
#include <map>

#include "io/file_format.hpp"
#include "io/meshes/readers.hpp"

namespace lacuna::detail {
namespace {

class StlReader {
 public:
  explicit StlReader(WordReader& file) : file_(file) {}

  Polygons run() {
    is_binary_stl(file_.peek(stl_header_bytes)) ? read_binary_facets() : read_solids();
    return std::move(mesh_);
  }

 private:
  using Point = std::array<double, 3>;

  void add_corner(const Point& point) {
    const auto number = static_cast<int>(count_points(mesh_));
    for (const double coordinate : point) add_coordinate(file_, mesh_, coordinate);
    const auto [place, is_new] = places_.try_emplace(point, number);
    if (!is_new) mesh_.coordinates.resize(mesh_.coordinates.size() - point.size());
    mesh_.corners.push_back(place->second);
  }

  void read_binary_facets() {
    using Floats = std::array<float, 3>;
    read_binary<std::array<char, stl_header_bytes - sizeof(std::uint32_t)>>(file_);
    for (auto left = read_binary<std::uint32_t>(file_); left > 0; --left) {
      read_binary<Floats>(file_);  // the normal
      for (int corner = 0; corner < 3; ++corner) {
        const auto [x, y, z] = read_binary<Floats>(file_);
        add_corner({x, y, z});
      }
      read_binary<std::uint16_t>(file_);  // a color, or nothing
      mesh_.sizes.push_back(3);
    }
    if (file_.peek(stl_triangle_bytes).size() == stl_triangle_bytes)
      file_.reject("the file has more triangles than its count says");
  }

  std::string_view next_word() {
    if (file_.is_at_end_of_record()) require_record(file_);
    return file_.next_word();
  }

  void expect(std::string_view keyword) {
    const std::string_view word = next_word();
    if (lower_case(word) != keyword) file_.reject("there should be '{}' here, but there is {}", keyword, shown(word));
  }

  /// A name follows `solid` and `endsolid` on their lines.
  void read_solids() {
    require_record(file_);
    do {
      expect("solid");
      require_record(file_);
      for (std::string word = lower_case(next_word()); word != "endsolid"; word = lower_case(next_word())) {
        if (word != "facet") file_.reject("a facet should begin here, but there is {}", shown(word));
        read_facet();
      }
    } while (file_.next_record());
  }

  void read_facet() {
    // Writers spell the normal of a flat triangle in many ways that are not numbers.
    constexpr int words_of_normal = 4;
    for (int skipped = 0; lower_case(next_word()) != "outer"; ++skipped) {
      if (skipped == words_of_normal) file_.reject("a facet has no outer loop");
    }
    expect("loop");
    int size = 0;
    for (std::string word = lower_case(next_word()); word != "endloop"; word = lower_case(next_word())) {
      if (word != "vertex") file_.reject("there should be 'vertex' here, but there is {}", shown(word));
      add_corner({read_coordinate(file_), read_coordinate(file_), read_coordinate(file_)});
      ++size;
    }
    if (size < 3) file_.reject("a facet has {} corners, and needs at least 3", size);
    mesh_.sizes.push_back(size);
    expect("endfacet");
  }

  WordReader& file_;
  std::map<Point, int> places_;
  Polygons mesh_;
};

}  // namespace

Polygons read_stl_polygons(WordReader& file) { return StlReader(file).run(); }

}  // namespace lacuna::detail
