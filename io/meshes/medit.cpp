// Medit's .mesh format: keywords, each followed by its numbers. Where the lines break does not matter.
#include "io/meshes/readers.hpp"

namespace lacuna::detail {
namespace {

bool is_keyword(std::string_view word) { return word[0] >= 'a' && word[0] <= 'z' && word != "nan" && word != "inf"; }

/// Whether a section is known to hold no solid elements. The sections of solids have too many names to list.
bool adds_no_volume(std::string_view keyword) {
  constexpr std::array beginnings{"meshversion", "edge",         "triangle",  "quadri",   "quadrangle",  "polygon",
                                  "boundary",    "innerpolygon", "corner",    "ridge",    "required",    "normal",
                                  "tangen",      "solat",        "hosolat",   "dsolat",   "isolat",      "vertex",
                                  "vertices",    "subdomain",    "identi",    "geometry", "meshsupport", "physical",
                                  "angle",       "time",         "iteration", "bounding", "comment",     "reference",
                                  "parallel",    "periodic",     "equivalen", "cracked",  "domain",      "global"};
  return std::ranges::any_of(beginnings, [&](const char* beginning) { return keyword.starts_with(beginning); });
}

class MeditReader {
 public:
  explicit MeditReader(WordReader& file) : file_(file) {}

  MeshNumbers run() {
    require_record(file_);
    std::string section = lower_case(file_.next_word());
    if (section != "meshversionformatted") file_.reject("a Medit file in text begins with MeshVersionFormatted");
    bool is_skipped = true;
    while (has_word()) {
      const std::string word = lower_case(file_.next_word());
      if (word == "end") break;
      if (is_skipped && word.starts_with('"')) {
        skip_rest_of_line();
      } else if (is_keyword(word)) {
        section = word;
        is_skipped = !read_section(section);
      } else if (!is_skipped) {
        file_.reject("the section is longer than its count says");
      } else if (word != "0" && !adds_no_volume(section)) {
        file_.reject("the mesh has {}; of solid elements, only tetrahedra of 4 nodes are supported", shown(section));
      }
    }
    return std::move(mesh_);
  }

 private:
  bool has_word() { return !file_.is_at_end_of_record() || file_.next_record(); }

  WordReader& at_word() {
    if (!has_word()) file_.reject("the file is cut short");
    return file_;
  }

  /// A name in quotes may hold words that look like keywords.
  void skip_rest_of_line() {
    while (!file_.is_at_end_of_record()) file_.next_word();
  }

  std::int64_t read_count() { return at_word().read_integer("the count", 0, INT_MAX); }
  void skip_label() { at_word().read_integer("a label", INT64_MIN, INT64_MAX); }

  /// Returns false for one that is left out.
  bool read_section(const std::string& keyword) {
    if (keyword == "dimension") {
      at_word().read_integer("the dimension", 3, 3);
    } else if (keyword == "vertices") {
      if (!mesh_.coordinates.empty()) file_.reject("the vertices come twice");
      for (std::int64_t left = read_count(); left > 0; --left) read_vertex();
    } else if (keyword == "tetrahedra") {
      for (std::int64_t left = read_count(); left > 0; --left) read_tetrahedron();
    } else {
      return false;
    }
    return true;
  }

  void read_vertex() {
    for (int axis = 0; axis < 3; ++axis) add_coordinate(file_, mesh_, read_coordinate(at_word()));
    skip_label();
  }

  void read_tetrahedron() {
    for (int corner = 0; corner < 4; ++corner)
      mesh_.corners.push_back(static_cast<int>(at_word().read_integer("a corner", 1, count_points(mesh_))) - 1);
    skip_label();
  }

  WordReader& file_;
  MeshNumbers mesh_;
};

}  // namespace

MeshNumbers read_medit(WordReader& file) { return MeditReader(file).run(); }

}  // namespace lacuna::detail
