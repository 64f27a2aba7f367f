// The types of OpenVDB's grids that a field can hold.
#pragma once

#include <openvdb/openvdb.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include <lacuna/io/vdb.hpp>

namespace lacuna::detail {

/// Calls `apply(T)` for each VdbValue.
#define LACUNA_FOR_EACH_VDB_VALUE(apply)                                                                \
  apply(float) apply(double) apply(std::int32_t) apply(std::int64_t) apply(bool) apply(Eigen::Vector3f) \
      apply(Eigen::Vector3d) apply(Eigen::Vector3i)

struct GridType {
  std::string_view tree;  ///< OpenVDB's name
  ElementType element;

  /// A mask is a grid of bools that are true exactly where they are active.
  [[nodiscard]] bool is_mask() const { return tree == "Tree_mask_5_4_3"; }
  /// OpenVDB 13 has trees of 16-bit floats. They are read as trees of floats.
  [[nodiscard]] bool is_half() const { return tree == "Tree_half_5_4_3"; }
  [[nodiscard]] bool holds(ElementType other) const {
    return element.scalar == other.scalar && element.components == other.components;
  }
};

inline constexpr std::array<GridType, 10> grid_types{{
    {"Tree_float_5_4_3", {ScalarType::f32, 1}},
    {"Tree_half_5_4_3", {ScalarType::f32, 1}},
    {"Tree_double_5_4_3", {ScalarType::f64, 1}},
    {"Tree_int32_5_4_3", {ScalarType::i32, 1}},
    {"Tree_int64_5_4_3", {ScalarType::i64, 1}},
    {"Tree_bool_5_4_3", {ScalarType::boolean, 1}},
    {"Tree_mask_5_4_3", {ScalarType::boolean, 1}},
    {"Tree_vec3s_5_4_3", {ScalarType::f32, 3}},
    {"Tree_vec3d_5_4_3", {ScalarType::f64, 3}},
    {"Tree_vec3i_5_4_3", {ScalarType::i32, 3}},
}};

/// Null if no field can hold such a tree.
inline const GridType* find_grid_type(std::string_view tree) {
  const auto* found = std::ranges::find(grid_types, tree, &GridType::tree);
  return found != grid_types.end() ? found : nullptr;
}

inline const GridType& grid_type_for(ElementType element) {
  return *std::ranges::find_if(grid_types, [&](const GridType& type) { return type.holds(element); });
}

/// "float" for "Tree_float_5_4_3". A tree with other block sizes keeps its whole name.
inline std::string_view value_name(std::string_view tree) {
  constexpr std::string_view prefix = "Tree_";
  constexpr std::string_view suffix = "_5_4_3";
  if (!tree.starts_with(prefix) || !tree.substr(prefix.size()).ends_with(suffix)) return tree;
  return tree.substr(prefix.size(), tree.size() - prefix.size() - suffix.size());
}

// All the types of grid have nodes of the same sizes as a FloatTree's.
using VdbUpper = openvdb::FloatTree::RootNodeType::ChildNodeType;
using VdbLower = VdbUpper::ChildNodeType;
using VdbLeaf = VdbLower::ChildNodeType;

template <class T>
struct InVdb {
  using Value = T;
};

template <class S>
struct InVdb<Eigen::Vector<S, 3>> {
  using Value = openvdb::math::Vec3<S>;
};

template <class T>
using VdbGridOf = openvdb::Grid<typename openvdb::tree::Tree4<typename InVdb<T>::Value>::Type>;

/// Converts a value between Lacuna's type and OpenVDB's.
template <class To, class From>
To same_bytes(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(static_cast<void*>(&to), static_cast<const void*>(&from), sizeof(To));
  return to;
}

/// The numbers of one of OpenVDB's values.
template <class V>
auto components_of(V& value) {
  if constexpr (std::is_arithmetic_v<V>) {
    return std::span<V, 1>(&value, 1);
  } else {
    return std::span<std::remove_pointer_t<decltype(value.asPointer())>, 3>(value.asPointer(), 3);
  }
}

/// Zeros are equal whatever their sign, which OpenVDB's files do not keep in inactive cells. All NaNs are equal too.
template <class V>
bool same_value(const V& a, const V& b) {
  return std::ranges::equal(components_of(a), components_of(b),
                            [](auto x, auto y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

}  // namespace lacuna::detail
