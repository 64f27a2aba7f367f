// Gmsh's MSH format, as the section "Gmsh file formats" of its reference manual gives it. The binary form has the same
// numbers as the text, apart from the grouping of elements in version 2.
#include <optional>
#include <unordered_map>

#include "io/meshes/readers.hpp"

namespace lacuna::detail {
namespace {

constexpr int gmsh_tetrahedron = 4;

/// How many nodes a point, a line, a triangle or a quadrangle of this type has. For any other type, 0.
int nodes_of_flat_element(std::int64_t type) {
  constexpr std::array<std::pair<int, int>, 17> types{{{1, 2},
                                                       {2, 3},
                                                       {3, 4},
                                                       {8, 3},
                                                       {9, 6},
                                                       {10, 9},
                                                       {15, 1},
                                                       {16, 8},
                                                       {20, 9},
                                                       {21, 10},
                                                       {22, 12},
                                                       {23, 15},
                                                       {24, 15},
                                                       {25, 21},
                                                       {26, 4},
                                                       {27, 5},
                                                       {28, 6}}};
  const auto* const found = std::ranges::find(types, type, &std::pair<int, int>::first);
  return found != types.end() ? found->second : 0;
}

/// Version 2 lists an element once for each physical group that has it.
void drop_repeated_tetrahedra(std::vector<int>& corners) {
  std::vector<std::pair<std::array<int, 4>, std::size_t>> sorted(corners.size() / 4);
  for (std::size_t index = 0; index < sorted.size(); ++index) {
    std::copy_n(&corners[4 * index], 4, sorted[index].first.begin());
    std::ranges::sort(sorted[index].first);
    sorted[index].second = index;
  }
  std::ranges::sort(sorted);
  constexpr int dropped = -1;
  for (std::size_t index = 1; index < sorted.size(); ++index) {
    if (sorted[index].first == sorted[index - 1].first) std::fill_n(&corners[4 * sorted[index].second], 4, dropped);
  }
  std::erase(corners, dropped);
}

class GmshReader {
 public:
  explicit GmshReader(WordReader& file) : file_(file) {}

  MeshNumbers run() {
    while (file_.next_record()) {
      const std::string name(file_.next_word());
      const std::string section = lower_case(name);
      if (!section.starts_with('$')) file_.reject("a section should begin here, but there is {}", shown(name));
      if (section == "$meshformat") {
        read_version();
      } else if (section == "$nodes" || section == "$parametricnodes") {
        version_ == 4 ? read_blocks([&] { read_node_block(); }) : read_node_list(section != "$nodes");
      } else if (section == "$elements") {
        version_ == 4 ? read_blocks([&] { read_element_block(); }) : read_element_list();
      } else {
        skip_section(name);
        continue;
      }
      require_record(file_);
      if (lower_case(file_.next_word()) != end_of(section)) file_.reject("the section is longer than its counts say");
    }
    if (version_ == 2) drop_repeated_tetrahedra(mesh_.corners);
    return std::move(mesh_);
  }

 private:
  static std::string end_of(const std::string& section) { return "$end" + lower_case(section.substr(1)); }

  void skip_section(const std::string& name) {
    if (order_) {
      if (!file_.skip_past("$End" + name.substr(1))) file_.reject("the file is cut short");
      return;
    }
    do {
      require_record(file_);
    } while (lower_case(file_.next_word()) != end_of(name));
  }

  void read_version() {
    require_record(file_);
    const std::string_view version = file_.require_word("the version");
    version_ = version == "4.1" ? 4 : version == "2" || version.starts_with("2.") ? 2 : 0;
    if (version_ == 0) file_.reject("the format's version is {}; save the mesh in version 2.2 or 4.1", shown(version));
    order_.reset();
    if (file_.read_integer("the file type", 0, 1) == 0) return;
    // The header gives the size of a coordinate in version 2, and the size of a count or a tag in version 4.
    const std::int64_t bytes = file_.read_integer("the data size", version_ == 4 ? 4 : 8, 8);
    has_long_counts_ = version_ == 4 && bytes == 8;
    const auto one = read_binary<std::uint32_t>(file_);
    if (one != 1 && one != 1 << 24) file_.reject("the file says that it is binary, but has no binary 1 after that");
    order_ = one == 1 ? std::endian::little : std::endian::big;
  }

  /// Binary data has no lines.
  void next_line() {
    if (!order_) require_record(file_);
  }

  void end_line(std::string_view what) {
    if (!order_) file_.require_end_of_record(what);
  }

  std::int64_t read_int(std::string_view what, std::int64_t least = INT_MIN, std::int64_t greatest = INT64_MAX) {
    if (!order_) return file_.read_integer(what, least, greatest);
    const int value = read_binary<std::int32_t>(file_, *order_);
    if (value < least || value > greatest) file_.reject("{} is {}, which is out of range", what, value);
    return value;
  }

  std::int64_t read_count(std::string_view what) {
    if (!order_ || !has_long_counts_) return read_int(what, 0);
    const auto value = read_binary<std::int64_t>(file_, *order_);
    if (value < 0) file_.reject("{} is {}, which is out of range", what, value);
    return value;
  }

  /// It is text even in a binary file.
  std::int64_t read_length_of_list() {
    if (version_ == 0) file_.reject("the mesh comes before $MeshFormat");
    require_record(file_);
    return file_.read_integer("the count", 0, INT64_MAX);
  }

  void read_node_tag() {
    const std::int64_t tag = read_count("a node's tag");
    if (!places_.try_emplace(tag, static_cast<int>(places_.size())).second)
      file_.reject("two nodes have the tag {}", tag);
  }

  void read_position() {
    for (int axis = 0; axis < 3; ++axis)
      add_coordinate(file_, mesh_, order_ ? read_binary<double>(file_, *order_) : read_coordinate(file_));
  }

  /// Where a node lies on its curve or surface. In text they go with the rest of the line.
  void skip_parameters(std::int64_t count) {
    for (; order_ && count > 0; --count) read_binary<double>(file_);
  }

  void read_node_list(bool is_parametric) {
    for (std::int64_t left = read_length_of_list(); left > 0; --left) {
      next_line();
      read_node_tag();
      read_position();
      if (!is_parametric) continue;
      const std::int64_t dimension = read_int("the dimension", 0, 3);
      read_int("the entity");
      skip_parameters(dimension < 3 ? dimension : 0);
    }
  }

  void read_element_list() {
    for (std::int64_t left = read_length_of_list(); left > 0;) {
      next_line();
      if (!order_) read_count("an element's tag");
      const std::int64_t type = read_count("an element's type");
      const std::int64_t count = order_ ? read_int("the count", 1, left) : 1;
      const std::int64_t labels = read_count("the number of tags");
      for (std::int64_t element = 0; element < count; ++element) {
        if (order_) read_int("an element's tag");
        for (std::int64_t label = 0; label < labels; ++label) read_int("a tag");
        read_nodes_of_element(type);
      }
      left -= count;
    }
  }

  void read_blocks(const auto& read_block) {
    next_line();
    const std::int64_t blocks = read_count("the count");
    for (const char* what : {"the total", "the lowest tag", "the highest tag"}) {
      if (order_) read_count(what);
    }
    for (std::int64_t block = 0; block < blocks; ++block) read_block();
  }

  /// The dimension, a number that depends on the section, and a count.
  std::array<std::int64_t, 3> read_block_header() {
    next_line();
    const std::int64_t dimension = read_int("the dimension", 0, 3);
    read_int("the entity");
    return {dimension, read_int("the type", 0), read_count("the count")};
  }

  void read_node_block() {
    const auto [dimension, is_parametric, count] = read_block_header();
    for (std::int64_t node = 0; node < count; ++node) {
      next_line();
      read_node_tag();
      end_line("a node's tag");
    }
    for (std::int64_t node = 0; node < count; ++node) {
      next_line();
      read_position();
      skip_parameters(is_parametric != 0 ? dimension : 0);
    }
  }

  void read_element_block() {
    const auto [dimension, type, count] = read_block_header();
    for (std::int64_t element = 0; element < count; ++element) {
      next_line();
      read_count("an element's tag");
      if (order_ || dimension == 3) read_nodes_of_element(type);
    }
  }

  void read_nodes_of_element(std::int64_t type) {
    if (const int nodes = nodes_of_flat_element(type); nodes > 0) {
      for (int node = 0; node < nodes; ++node) read_count("a corner");
      return;
    }
    if (type != gmsh_tetrahedron)
      file_.reject("an element has type {}; only tetrahedra of 4 nodes are supported", type);
    for (int corner = 0; corner < 4; ++corner) {
      const std::int64_t tag = read_count("a corner");
      if (!places_.contains(tag)) file_.reject("a tetrahedron has the corner {}, and no node has that tag", tag);
      mesh_.corners.push_back(places_[tag]);
    }
    end_line("four corners");
  }

  WordReader& file_;
  int version_ = 0;                   // 2 or 4, once it is known
  std::optional<std::endian> order_;  // of a binary file
  bool has_long_counts_ = false;
  std::unordered_map<std::int64_t, int> places_;  // of the nodes, by their tags
  MeshNumbers mesh_;
};

}  // namespace

MeshNumbers read_gmsh(WordReader& file) { return GmshReader(file).run(); }

}  // namespace lacuna::detail
