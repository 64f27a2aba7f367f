#include "io/restart/description.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <climits>

#include <lacuna/core/error.hpp>

#include "io/restart/format.hpp"

namespace lacuna::detail::restart {
namespace {

// In the order of NodeKind and of ScalarType.
constexpr std::array kind_words{"dense", "pointer", "bitmasked", "hash"};
constexpr std::array type_words{"bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "f32", "f64"};

constexpr std::string_view cell_size_words = "cell size of field ";

std::vector<int> saved_fields(const Structure& structure) {
  std::vector<int> fields;
  for (int field = 0; field < std::ssize(structure.fields); ++field) {
    if (is_saved(structure.fields[field])) fields.push_back(field);
  }
  return fields;
}

std::string escaped(std::string_view name) {
  std::string word;
  for (const unsigned char letter : name) {
    const bool is_plain = letter > ' ' && letter <= '~' && letter != '%' && letter != '"';
    word += is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("%{:02x}", letter);
  }
  return word;
}

std::string in_hexadecimal(std::span<const std::byte> bytes) {
  std::string digits;
  for (const std::byte byte : bytes) digits += fmt::format("{:02x}", static_cast<int>(byte));
  return digits;
}

std::string describe_node(const Structure& structure, int index) {
  const NodeInfo& node = structure.nodes[index];
  const auto per_axis = [&](const Cell& cell) { return fmt::join(cell.begin(), cell.begin() + structure.axes, ","); };
  return fmt::format("node {} under {} {} {} origin {}{}\n", index, node.parent,
                     kind_words[static_cast<int>(node.kind)], per_axis(node.extents), per_axis(node.origin),
                     node.is_list() ? fmt::format(" capacity {}", node.capacity) : "");
}

std::string describe_element(ElementType element, std::uint32_t version) {
  if (version == 1) return fmt::format("{}x{}", type_words[static_cast<int>(element.scalar)], element.components);
  return type_and_shape(element) + (element.is_row_major ? " row-major" : "");
}

std::string describe_field(const FieldInfo& field, std::uint32_t version) {
  return fmt::format("field \"{}\" on {} {} background {}{}\n", escaped(label_of(field)), field.node,
                     describe_element(field.element, version), in_hexadecimal(field.constants[0]),
                     has_interior(field) ? " interior " + in_hexadecimal(field.constants[1]) : "");
}

class DescriptionParser {
 public:
  DescriptionParser(std::string_view text, std::uint32_t version, const InputFile& file)
      : rest_(text), version_(version), file_(file) {}

  Structure run() {
    structure_.axes = number_after("axes ", 1, max_axes);
    structure_.shared_blocks = number_after(" constants ", 1, 2);
    require(accept("\n"));
    try {
      while (accept("node ")) parse_node();
      while (accept("field \"")) parse_field();
      require(rest_.empty());
      for (int node = 1; node < std::ssize(structure_.nodes); ++node) find_field_holder(node);
      for (int node = 1; node < std::ssize(structure_.nodes); ++node) find_lengths(node);
      require_distinct_lengths();
      structure_.arrange();
    } catch (const UsageError& error) {
      file_.refuse_as_damaged(error.what());
    }
    set_origins();
    return std::move(structure_);
  }

 private:
  /// Each level of nodes is a level of recursion for whoever walks the tree.
  static constexpr int most_levels = 1 << 10;

  void require(bool holds) const {
    if (!holds) file_.refuse_as_damaged("the description of its layout is malformed");
  }

  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  int number_after(std::string_view text, std::int64_t least, std::int64_t greatest) {
    require(accept(text));
    int number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    require(error == std::errc() && number >= least && number <= greatest);
    rest_.remove_prefix(end - rest_.data());
    return number;
  }

  Cell cell_after(std::string_view text) {
    Cell cell{};
    for (int axis = 0; axis < structure_.axes; ++axis)
      cell[axis] = number_after(axis == 0 ? text : ",", INT_MIN, INT_MAX);
    return cell;
  }

  int choose(const auto& words) {
    require(accept(" "));
    const auto found = std::ranges::find_if(words, [&](std::string_view word) { return rest_.starts_with(word); });
    require(found != words.end() && accept(*found));
    return static_cast<int>(found - words.begin());
  }

  std::byte hexadecimal_byte() {
    std::uint8_t byte = 0;
    const std::string_view digits = rest_.substr(0, 2);
    require(digits.size() == 2 && std::from_chars(digits.begin(), digits.end(), byte, 16).ptr == digits.end());
    rest_.remove_prefix(2);
    return std::byte{byte};
  }

  std::vector<std::byte> constant_of(ElementType element) {
    std::vector<std::byte> bytes;
    while (std::ssize(bytes) < element.bytes()) bytes.push_back(hexadecimal_byte());
    return bytes;
  }

  void parse_node() {
    const int index = number_after("", std::ssize(structure_.nodes), std::ssize(structure_.nodes));
    const int parent = number_after(" under ", 0, index - 1);
    const auto kind = static_cast<NodeKind>(choose(kind_words));
    const Cell extents = cell_after(" ");
    depths_.push_back(depths_[parent] + 1);
    require(depths_.back() <= most_levels);
    NodeInfo& node = structure_.nodes[structure_.add_node(parent, kind, std::span(extents).first(structure_.axes))];
    require(kind != NodeKind::hash || is_one_cell(node));
    origins_.push_back(cell_after(" origin "));
    if (kind == NodeKind::bitmasked && rest_.starts_with(" capacity "))
      node.capacity = number_after(" capacity ", 1, node.size[structure_.axes - 1]);
    require(accept("\n"));
  }

  ElementType parse_element() {
    constexpr int most_components = 1 << 24;
    ElementType element{static_cast<ScalarType>(choose(type_words))};
    const int rows = number_after(version_ == 1 ? "x" : " ", 1, most_components);
    if (version_ > 1) element.columns = number_after("x", 1, most_components / rows);
    element.components = rows * element.columns;
    element.is_row_major = accept(" row-major");
    return element;
  }

  void parse_field() {
    FieldInfo field;
    while (!accept("\"")) {
      require(!rest_.empty());
      const char letter = rest_.front();
      rest_.remove_prefix(1);
      field.name += letter == '%' ? static_cast<char>(hexadecimal_byte()) : letter;
    }
    const int node = number_after(" on ", 0, std::ssize(structure_.nodes) - 1);
    require(!structure_.nodes[node].holds_blocks());
    field.element = parse_element();
    field.stride = size_of(field.element.scalar);
    require(accept(" background "));
    field.constants[0] = constant_of(field.element);
    field.constants[1] = accept(" interior ") ? constant_of(field.element) : field.constants[0];
    require(accept("\n") && (structure_.shared_blocks > 1 || !has_interior(field)));
    structure_.add_field(node, std::move(field));
  }

  static bool is_one_cell(const NodeInfo& node) { return node.extents == Cell{1, 1, 1, 1}; }

  /// The user can have made another such child, which is the same in all but name.
  void find_field_holder(int index) {
    NodeInfo& node = structure_.nodes[index];
    if (!node.holds_blocks()) return;
    for (const int child : node.children) {
      const NodeInfo& info = structure_.nodes[child];
      if (info.kind == NodeKind::dense && is_one_cell(info) && info.children.empty()) node.field_holder = child;
    }
    require(node.field_holder >= 0);
  }

  /// The lists under a node and their unnamed fields of lengths were added in the same order.
  void find_lengths(int index) {
    NodeInfo& list = structure_.nodes[index];
    if (!list.is_list()) return;
    const int last = structure_.axes - 1;
    const bool has_pieces = list.capacity > list.extents[last];
    const int top = has_pieces ? list.parent : index;
    require(top != 0 && (!has_pieces || structure_.nodes[top].kind == NodeKind::pointer));
    const int owner = structure_.nodes[top].parent;
    for (int axis = 0; axis < last; ++axis) require(list.size[axis] == structure_.nodes[owner].size[axis]);
    require(structure_.nodes[owner].size[last] == 1);
    for (int field = 0; field < std::ssize(structure_.fields) && list.lengths < 0; ++field) {
      if (is_unclaimed_lengths(field, owner)) list.lengths = field;
    }
    require(list.lengths >= 0);
  }

  [[nodiscard]] bool is_unclaimed_lengths(int field, int owner) const {
    const FieldInfo& info = structure_.fields[field];
    return info.name.empty() && info.element.scalar == ScalarType::i32 && info.element.components == 1 &&
           structure_.owner_of(info.node) == owner && !is_lengths(structure_, field);
  }

  void require_distinct_lengths() const {
    for (const NodeInfo& list : structure_.nodes) {
      for (int field = 0; list.is_list() && field < std::ssize(structure_.fields); ++field) {
        if (is_unclaimed_lengths(field, structure_.owner_of(structure_.fields[list.lengths].node)))
          file_.refuse("it was saved from another layout, and has a field with no name by which to match it");
      }
    }
  }

  void set_origins() {
    for (int index = 1; index < std::ssize(structure_.nodes); ++index) {
      NodeInfo& node = structure_.nodes[index];
      node.origin = origins_[index];
      for (int axis = 0; axis < structure_.axes; ++axis) {
        require(std::int64_t{node.origin[axis]} + node.low[axis] >= INT_MIN &&
                std::int64_t{node.origin[axis]} + node.high[axis] <= INT_MAX);
      }
    }
  }

  std::string_view rest_;
  std::uint32_t version_;
  const InputFile& file_;
  Structure structure_;
  std::vector<Cell> origins_{Cell{}};  // of each node
  std::vector<int> depths_{0};
};

}  // namespace

std::string label_of(const FieldInfo& field) {
  return field.member_name.empty() ? field.name : field.name + "." + field.member_name;
}

std::string type_and_shape(ElementType element) {
  return fmt::format("{} {}x{}", type_words[static_cast<int>(element.scalar)], element.components / element.columns,
                     element.columns);
}

std::string describe(const Structure& structure, std::uint32_t version) {
  std::string text = fmt::format("axes {} constants {}\n", structure.axes, structure.shared_blocks);
  for (int node = 1; node < std::ssize(structure.nodes); ++node) text += describe_node(structure, node);
  for (const FieldInfo& field : structure.fields) text += is_saved(field) ? describe_field(field, version) : "";
  return text;
}

std::string describe_cell_sizes(const TreeStorage& tree) {
  std::string text;
  for (int number = 0; const int field : saved_fields(tree.structure())) {
    const double size = tree.cell_size(field);
    if (size != 0) text += fmt::format("{}{} {}\n", cell_size_words, number, size);
    ++number;
  }
  return text;
}

std::map<int, double> take_cell_sizes(std::string& text, const InputFile& file) {
  const std::size_t first = std::min(text.find(cell_size_words), text.size());
  std::map<int, double> sizes;
  for (std::string_view rest = std::string_view(text).substr(first); !rest.empty();) {
    const auto read = [&](std::string_view before, auto& number) {
      if (!rest.starts_with(before)) return false;
      const auto [end, error] = std::from_chars(rest.data() + before.size(), rest.data() + rest.size(), number);
      rest.remove_prefix(end - rest.data());
      return error == std::errc();
    };
    int field = 0;
    if (!read(cell_size_words, field) || !read(" ", sizes[field]) || !rest.starts_with('\n'))
      file.refuse_as_damaged("the cell size of a field is malformed");
    rest.remove_prefix(1);
  }
  text.erase(first);
  return sizes;
}

void set_cell_sizes(TreeStorage& tree, const std::map<int, double>& sizes) {
  for (int number = 0; const int field : saved_fields(tree.structure())) {
    if (const auto found = sizes.find(number++); found != sizes.end()) tree.set_cell_size(field, found->second);
  }
}

Structure parse_description(std::string_view text, std::uint32_t version, const InputFile& file) {
  return DescriptionParser(text, version, file).run();
}

}  // namespace lacuna::detail::restart
