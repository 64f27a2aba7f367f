// The Stanford polygon format: a header in text that lists elements and their properties, then the values of each.
#include <optional>

#include "io/meshes/readers.hpp"

namespace lacuna::detail {
namespace {

struct PlyType {
  std::string_view name;
  std::string_view other_name;
  double (*read)(LineReader&, std::endian);
};

template <class T>
double read_as_double(LineReader& file, std::endian order) {
  return static_cast<double>(read_binary<T>(file, order));
}

constexpr std::array<PlyType, 10> ply_types{{{"char", "int8", read_as_double<std::int8_t>},
                                             {"uchar", "uint8", read_as_double<std::uint8_t>},
                                             {"short", "int16", read_as_double<std::int16_t>},
                                             {"ushort", "uint16", read_as_double<std::uint16_t>},
                                             {"int", "int32", read_as_double<std::int32_t>},
                                             {"uint", "uint32", read_as_double<std::uint32_t>},
                                             {"int64", "int64", read_as_double<std::int64_t>},
                                             {"uint64", "uint64", read_as_double<std::uint64_t>},
                                             {"float", "float32", read_as_double<float>},
                                             {"double", "float64", read_as_double<double>}}};

struct PlyProperty {
  enum class Meaning { x, y, z, polygon, strips, none };

  const PlyType* length_type = nullptr;  ///< of a list
  const PlyType* type = nullptr;
  Meaning meaning = Meaning::none;
};

struct PlyElement {
  std::string name;
  std::int64_t count = 0;
  std::vector<PlyProperty> properties{};

  [[nodiscard]] bool has(PlyProperty::Meaning meaning) const {
    return std::ranges::count(properties, meaning, &PlyProperty::meaning) == 1;
  }
};

class PlyReader {
  using Meaning = PlyProperty::Meaning;

 public:
  explicit PlyReader(WordReader& file) : file_(file) {}

  Polygons run() {
    read_header();
    for (const PlyElement& element : elements_) require_usable(element);
    for (const PlyElement& element : elements_) {
      if (element.properties.empty()) continue;
      for (std::int64_t left = element.count; left > 0; --left) read_values(element);
    }
    const bool has_more = order_ ? file_.peek(8).find_first_not_of("\r\n") != std::string::npos : file_.next_record();
    if (has_more) file_.reject("the file is longer than its counts say");
    return std::move(mesh_);
  }

 private:
  std::string read_keyword(std::string_view what) { return lower_case(file_.require_word(what)); }

  void read_header() {
    require_record(file_);
    if (read_keyword("'ply'") != "ply") file_.reject("this is not a PLY file: it does not begin with 'ply'");
    for (require_record(file_);; require_record(file_)) {
      const std::string keyword = read_keyword("a keyword");
      if (keyword == "end_header") return;
      if (keyword == "format") {
        read_format();
      } else if (keyword == "element") {
        elements_.push_back({read_keyword("a name"), file_.read_integer("the count", 0, INT64_MAX)});
        if (elements_.back().name == "vertex") points_ = elements_.back().count;
      } else if (keyword == "property") {
        read_property();
      }  // Any other line is a comment, though not every writer says so.
    }
  }

  void read_format() {
    const std::string format = read_keyword("the format");
    if (format == "binary_little_endian") {
      order_ = std::endian::little;
    } else if (format == "binary_big_endian") {
      order_ = std::endian::big;
    } else if (format != "ascii") {
      file_.reject("the format is {}; it must be ascii, binary_little_endian or binary_big_endian", shown(format));
    }
  }

  const PlyType* type_named(const std::string& name) const {
    for (const PlyType& type : ply_types) {
      if (name == type.name || name == type.other_name) return &type;
    }
    file_.reject("a property has the unknown type {}", shown(name));
  }

  void read_property() {
    if (elements_.empty()) file_.reject("a property comes before any element");
    const std::string& element = elements_.back().name;
    PlyProperty& property = elements_.back().properties.emplace_back();
    const std::string type = read_keyword("a type");
    const bool is_list = type == "list";
    if (is_list) property.length_type = type_named(read_keyword("a type"));
    property.type = type_named(is_list ? read_keyword("a type") : type);
    const std::string name = read_keyword("a name");
    if (!is_list && element == "vertex" && (name == "x" || name == "y" || name == "z"))
      property.meaning = static_cast<Meaning>(name[0] - 'x');
    if (is_list && (name == "vertex_indices" || name == "vertex_index")) {
      if (element == "face") {
        property.meaning = Meaning::polygon;
      } else if (element == "tristrips") {
        property.meaning = Meaning::strips;
      } else if (element != "edge" && element != "range_grid" && elements_.back().count > 0) {
        file_.reject("the mesh has elements named {}; only 'face' and 'tristrips' are supported", shown(element));
      }
    }
  }

  void require_usable(const PlyElement& element) const {
    if (std::ranges::count(elements_, "vertex", &PlyElement::name) != 1)
      file_.reject("the header must have one element named vertex");
    if (element.count == 0) return;
    const bool has_coordinates = element.has(Meaning::x) && element.has(Meaning::y) &&
                                 (element.has(Meaning::z) || element.properties.size() == 2);
    if (element.name == "vertex" && !has_coordinates) file_.reject("the vertices need the properties x, y and z");
    if ((element.name == "face" && !element.has(Meaning::polygon)) ||
        (element.name == "tristrips" && !element.has(Meaning::strips)))
      file_.reject("the faces need a list named vertex_indices");
  }

  double read_number(const PlyType& type, std::string_view what) {
    return order_ ? type.read(file_, *order_) : file_.to_real<double>(file_.require_word(what), what);
  }

  int read_integer(const PlyType& type, std::string_view what, int least, std::int64_t greatest) {
    greatest = std::min<std::int64_t>(greatest, INT_MAX);
    const double number = read_number(type, what);
    if (!(number >= least && number <= greatest && number == std::trunc(number)))
      file_.reject("{} is {}; it must be an integer from {} to {}", what, number, least, greatest);
    return static_cast<int>(number);
  }

  void read_values(const PlyElement& element) {
    if (!order_) require_record(file_);
    std::array<double, 3> point{};
    for (const auto& [length_type, type, meaning] : element.properties) {
      const int length = length_type != nullptr ? read_integer(*length_type, "the length of a list", 0, INT_MAX) : 1;
      if (meaning == Meaning::polygon) {
        read_polygon(*type, length);
      } else if (meaning == Meaning::strips) {
        read_strips(*type, length);
      } else if (meaning == Meaning::none) {
        for (int k = 0; k < length; ++k)
          order_ ? (void)type->read(file_, *order_) : (void)file_.require_word("a value");
      } else {
        point[static_cast<int>(meaning)] = read_number(*type, "a coordinate");
      }
    }
    if (!order_) file_.require_end_of_record("the element's properties");
    if (element.name != "vertex") return;
    for (const double coordinate : point) add_coordinate(file_, mesh_, coordinate);
  }

  void read_polygon(const PlyType& type, int size) {
    for (int k = 0; k < size; ++k) {
      const int corner = read_integer(type, "a corner", 0, points_ - 1);
      if (size >= 3) mesh_.corners.push_back(corner);
    }
    if (size >= 3) mesh_.sizes.push_back(size);
  }

  /// Each corner makes a triangle with the two before it, and -1 begins another strip.
  void read_strips(const PlyType& type, int length) {
    std::vector<int> strip;
    for (int k = 0; k < length; ++k) {
      strip.push_back(read_integer(type, "a corner", -1, points_ - 1));
      if (strip.back() < 0) strip.clear();
      if (strip.size() < 3) continue;
      std::array<int, 3> triangle{strip.end()[-3], strip.end()[-2], strip.back()};
      if (strip.size() % 2 == 0) std::swap(triangle[0], triangle[1]);
      mesh_.corners.insert(mesh_.corners.end(), triangle.begin(), triangle.end());
      mesh_.sizes.push_back(3);
    }
  }

  WordReader& file_;
  std::optional<std::endian> order_;  // of a binary file
  std::vector<PlyElement> elements_;
  std::int64_t points_ = 0;
  Polygons mesh_;
};

}  // namespace

Polygons read_ply_polygons(WordReader& file) { return PlyReader(file).run(); }

}  // namespace lacuna::detail
