// Nodes, fields and trees with their types erased. Values travel as their bytes.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <lacuna/core/context.hpp>
#include <lacuna/core/element.hpp>
#include <lacuna/core/watched_handle.hpp>
#include <lacuna/snode/kinds.hpp>

namespace lacuna::detail {

struct LayoutState;
class TreeStorage;

struct NodeHandle;

/// The coordinates of `count` cells, one cell after another.
struct CellList {
  const int* coordinates = nullptr;
  std::size_t count = 0;
};

/// `count` whole elements in the caller's memory.
template <class Void>
struct HostElements {
  Void* data = nullptr;
  std::size_t count = 0;
  int bytes = 0;  ///< of each element

  [[nodiscard]] std::int64_t total_bytes() const { return static_cast<std::int64_t>(count) * bytes; }
};

struct LACUNA_EXPORT FieldHandle {
  std::shared_ptr<LayoutState> layout;
  int index = 0;

  [[nodiscard]] HandleTarget target() const { return {layout, index}; }

  /// Throws UsageError unless the field's tree and context are alive.
  [[nodiscard]] const std::shared_ptr<TreeStorage>& tree() const;
  [[nodiscard]] const std::string& name() const;
  void constant(Inactive which, void* value) const;
  void read(std::span<const int> cell, void* value) const;
  void write(std::span<const int> cell, const void* value) const;
  [[nodiscard]] int append(std::span<const int> list, const void* value) const;
  [[nodiscard]] NodeHandle node() const;
  [[nodiscard]] bool is_differentiable() const;
  [[nodiscard]] FieldHandle gradient() const;
  [[nodiscard]] FieldHandle tangent() const;
  /// A struct is kept as one field for each member.
  [[nodiscard]] FieldHandle member(int which) const { return {layout, index + which}; }

  void fill(const void* value) const;
  void assign(const FieldHandle& source) const;
  [[nodiscard]] FieldHandle clone(ElementLayout element) const;
  void read_box(std::span<const int> begin, std::span<const int> end, HostElements<void> values) const;
  void write_box(std::span<const int> begin, std::span<const int> end, HostElements<const void> values) const;
  void read_cells(CellList cells, HostElements<void> values) const;
  void write_cells(CellList cells, HostElements<const void> values) const;
};

/// Along one axis, cell `from_origin + n` of one node lies in or begins at cell
/// `to_origin + floor(n / divisor) * multiplier` of another.
struct LevelMap {
  int from_origin = 0;
  int divisor = 1;
  int multiplier = 1;
  int to_origin = 0;
};

struct LACUNA_EXPORT NodeHandle {
  std::shared_ptr<LayoutState> layout;
  int index = 0;

  [[nodiscard]] HandleTarget target() const { return {layout, index}; }

  static NodeHandle new_root(std::span<const int> origin);
  [[nodiscard]] NodeHandle add_child(NodeKind kind, std::span<const int> extents) const;
  [[nodiscard]] NodeHandle add_list(int capacity) const;
  /// `interior` may be null.
  [[nodiscard]] FieldHandle place(const std::string& name, ElementLayout element, Storage storage,
                                  const void* background, const void* interior) const;
  /// The same, with a gradient and perhaps with tangents.
  [[nodiscard]] FieldHandle place_differentiable(const std::string& name, ElementLayout element, Storage storage,
                                                 const void* background, const void* interior, bool tangents) const;

  /// Each of these throws UsageError unless the node's tree and context are alive.
  [[nodiscard]] const std::shared_ptr<TreeStorage>& tree() const;
  /// The field, on the parent, that holds the lengths of a dynamic node's lists.
  [[nodiscard]] FieldHandle lengths() const;
  [[nodiscard]] std::array<LevelMap, max_axes> map_to(const NodeHandle& other) const;
  void convert(std::span<int> cell, const NodeHandle& other) const;
};

/// Owns a tree's storage.
class LACUNA_EXPORT TreeHandle {
 public:
  TreeHandle() = default;
  TreeHandle(const NodeHandle& root, Context& context);
  TreeHandle(TreeHandle&& other) noexcept = default;
  TreeHandle& operator=(TreeHandle&& other) noexcept;
  ~TreeHandle();

  [[nodiscard]] HandleTarget target() const { return layout_; }

  void activate(const NodeHandle& node, std::span<const int> cell) const;
  void deactivate(const NodeHandle& node, std::span<const int> cell, Inactive fill) const;
  [[nodiscard]] bool is_active(const NodeHandle& node, std::span<const int> cell) const;
  [[nodiscard]] std::int64_t active_count(const NodeHandle& node) const;
  [[nodiscard]] int length(const NodeHandle& node, std::span<const int> list) const;
  void clear_list(const NodeHandle& node, std::span<const int> list) const;
  void clear() const;
  void reserve(std::int64_t bytes) const;
  [[nodiscard]] std::int64_t bytes_held() const;
  void destroy();

  void dilate(const NodeHandle& node, int steps, Neighbors neighbors) const;
  void erode(const NodeHandle& node, int steps, Neighbors neighbors, std::optional<Inactive> fill) const;
  void unite(const NodeHandle& node, const NodeHandle& other) const;
  void intersect(const NodeHandle& node, const NodeHandle& other, std::optional<Inactive> fill) const;
  void copy_topology(const NodeHandle& node, const NodeHandle& other) const;
  /// With no factors, the two nodes' own sizes decide.
  void coarsen(const NodeHandle& node, const NodeHandle& fine, std::span<const int> factors) const;
  void prune() const;
  /// Writes the coordinates to the memory that `allocate` gives for a number of cells.
  void active_cells(const NodeHandle& node, const std::function<void*(std::size_t)>& allocate) const;

  /// Throws UsageError, naming the operation, inside a kernel, for a destroyed tree and for a node of another layout.
  [[nodiscard]] TreeStorage& storage(std::string_view operation) const;
  [[nodiscard]] TreeStorage& storage(std::string_view operation, const NodeHandle& node) const;

 private:
  std::shared_ptr<LayoutState> layout_;
};

LACUNA_EXPORT int number_cells(const FieldHandle& field);

}  // namespace lacuna::detail
