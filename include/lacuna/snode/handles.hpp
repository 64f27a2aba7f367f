// Nodes, fields and trees with their types erased. Values travel as their bytes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include <lacuna/core/context.hpp>
#include <lacuna/core/scalar_type.hpp>

namespace lacuna {

/// Which of a field's two constants an inactive cell holds.
enum class Inactive { background, interior };

namespace detail {

struct LayoutState;
class TreeStorage;

enum class NodeKind : std::uint8_t { dense, pointer, bitmasked };

struct LACUNA_EXPORT FieldHandle {
  std::shared_ptr<LayoutState> layout;
  int index = 0;

  /// Throws UsageError unless the field's tree and context are alive.
  [[nodiscard]] const std::shared_ptr<TreeStorage>& tree() const;
  [[nodiscard]] const std::string& name() const;
  void constant(Inactive which, void* value) const;
  void read(std::span<const int> cell, void* value) const;
  void write(std::span<const int> cell, const void* value) const;
};

struct LACUNA_EXPORT NodeHandle {
  std::shared_ptr<LayoutState> layout;
  int index = 0;

  static NodeHandle new_root(std::span<const int> origin);
  [[nodiscard]] NodeHandle add_child(NodeKind kind, std::span<const int> extents) const;
  /// `interior` may be null.
  [[nodiscard]] FieldHandle place(std::string name, ElementType element, const void* background,
                                  const void* interior) const;
};

/// Owns a tree's storage.
class LACUNA_EXPORT TreeHandle {
 public:
  TreeHandle() = default;
  TreeHandle(const NodeHandle& root, Context& context);
  TreeHandle(TreeHandle&& other) noexcept = default;
  TreeHandle& operator=(TreeHandle&& other) noexcept;
  ~TreeHandle();

  void activate(const NodeHandle& node, std::span<const int> cell) const;
  void deactivate(const NodeHandle& node, std::span<const int> cell, Inactive fill) const;
  [[nodiscard]] bool is_active(const NodeHandle& node, std::span<const int> cell) const;
  [[nodiscard]] std::int64_t active_count(const NodeHandle& node) const;
  void clear() const;
  [[nodiscard]] std::int64_t bytes_held() const;
  void destroy();

 private:
  [[nodiscard]] TreeStorage& storage(std::string_view operation) const;
  [[nodiscard]] TreeStorage& storage(std::string_view operation, const NodeHandle& node) const;

  std::shared_ptr<LayoutState> layout_;
};

LACUNA_EXPORT int number_cells(const FieldHandle& field);

}  // namespace detail
}  // namespace lacuna
