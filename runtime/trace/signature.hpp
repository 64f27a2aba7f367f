// All that the compiler knows of a kernel's data. Two launches with equal records and signatures can share their code.
//
// A *resource* is a field, an array, the entries of a matrix builder, or a node, which is like a field with no
// components. Each member of a struct is a resource of its own. Code knows a resource by its position in the list.
#pragma once

#include <string>
#include <vector>

#include "core/array/strides.hpp"
#include "runtime/values/type.hpp"
#include "snode/structure/structure.hpp"

namespace lacuna::detail {

struct ResourceType {
  enum class Kind : std::uint8_t { array, entries, in_tree };

  Kind kind = Kind::array;
  ElementType element;
  int axes = 0;

  // Of a field or a node.
  int tree = -1;  ///< a position among the launch's trees
  int node = -1;  ///< a node that holds blocks is represented by its field holder
  /// Code finds a field's planes through its inputs. So in a Signature this is the first field that is stored in the
  /// same way (FieldInfo::first_alike), and all such fields share their kernels.
  int field = -1;
  int lengths = -1;  ///< on a dynamic node: the resource of its lengths

  /// The first resource of the same array, which tells the members of one array of structs from those of two.
  int first_of_array = -1;
  // Of an array, in bytes.
  int stride = 0;  ///< see core/array/strides.hpp
  int element_bytes = 0;
  int member_offset = 0;

  [[nodiscard]] bool is_array() const { return kind == Kind::array; }
  [[nodiscard]] bool is_in_tree() const { return kind == Kind::in_tree; }

  /// Appends every member to a cache's key. The structured binding stops compiling if a new member is left out.
  void encode(std::vector<std::int32_t>& key) const {
    const auto& [a, b, c, d, e, f, g, h, i, j, k] = *this;
    key.insert(key.end(), {static_cast<int>(a), static_cast<int>(b.scalar), b.components, c, d, e, f, g, h, i, j, k});
  }
};

/// The names that an error message needs. They play no part in the compiled code.
class Names {
 public:
  /// "kernel 'name'", followed by the place in the source of the given construct, if any.
  [[nodiscard]] virtual std::string describe(int location = -1) const = 0;
  [[nodiscard]] virtual std::string describe_resource(int resource) const = 0;

 protected:
  ~Names() = default;
};

/// A signature refers to the Arguments that it came from, which must outlive it.
struct Signature {
  std::vector<ResourceType> list;
  std::vector<const Structure*> trees;
  const Names* names = nullptr;

  const ResourceType& operator[](int resource) const { return list[resource]; }

  [[nodiscard]] const Structure& structure(int resource) const { return *trees[list[resource].tree]; }
  [[nodiscard]] const NodeInfo& node(int resource) const { return structure(resource).nodes[list[resource].node]; }
  [[nodiscard]] const FieldInfo& field(int resource) const { return structure(resource).fields[list[resource].field]; }
  /// The capacity of the lists whose lengths are the resource `lengths`.
  [[nodiscard]] int capacity(int lengths) const { return structure(lengths).capacity_of_lists(list[lengths].field); }

  [[nodiscard]] std::string describe(int resource) const { return names->describe_resource(resource); }
};

}  // namespace lacuna::detail
