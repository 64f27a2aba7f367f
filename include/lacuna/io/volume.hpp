#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <lacuna/io/volume_transform.hpp>
#include <lacuna/snode/tree.hpp>

namespace lacuna {

namespace detail {
struct MetadataState;
}

/// What a volume's values mean. OpenVDB calls this the grid's class.
enum class VolumeKind {
  unknown,
  level_set,  ///< A signed distance near a surface, negative inside.
  fog,        ///< A density.
  staggered,  ///< Vectors, of which component a lies on the cell's lower face along axis a.
};

/// The named values that a file attaches to a grid, or to itself. Values of every type are carried from reading to
/// writing unchanged. A copy is independent.
class LACUNA_EXPORT VolumeMetadata {
 public:
  using Value = std::variant<bool, std::int64_t, double, std::string>;

  /// In alphabetical order.
  [[nodiscard]] std::vector<std::string> names() const;
  /// A value of another type, such as a vector, comes as text.
  [[nodiscard]] std::optional<Value> find(const std::string& name) const;

  /// Throws UsageError for an empty name.
  void set(const std::string& name, const Value& value);
  void erase(const std::string& name);

 private:
  friend detail::Internals;
  std::shared_ptr<const detail::MetadataState> state_;
};

/// All that a file says about a grid, apart from its cells.
struct VolumeHeader {
  std::string name{};
  VolumeKind kind = VolumeKind::unknown;
  VolumeTransform transform{};
  VolumeMetadata metadata{};
  /// Rounds the values to floats of 16 bits in a file. Reading never sets this. Writing throws UsageError for a field
  /// that holds no floats, and for a value that would become infinite.
  bool save_as_half = false;
};

/// Called before a volume's layout is finalized, to place more fields on its cells. `constants` are the grid's own.
/// Each field holds its interior constant wherever the grid does, and its background everywhere else.
template <Element T>
using PlaceFields = std::function<void(const Node<3>& cells, const FieldOptions<T>& constants)>;

/// A field's inactive cells hold one of two constants, but a file's inactive cells may hold any value. This option says
/// what becomes of the cells that hold neither constant.
enum class OtherInactive {
  refuse,    ///< The grid is not read.
  drop,      ///< They take the background or, on the inside of a level set, the interior.
  activate,  ///< They keep their values, and become active.
};

/// A grid in a tree of its own, which has no bounds. Cells have the coordinates that they have in the file.
template <Element T>
struct Volume {
  Tree<3> tree{};
  /// The bitmasked node that holds `values`.
  Node<3> cells{};
  Field<T, 3> values{};
  VolumeHeader header{};
  /// The smallest box around the cells that were active just after reading.
  Box<3> bounds{};
  /// How many cells lost their values to OtherInactive::drop.
  std::int64_t lost_inactive_values = 0;
};

}  // namespace lacuna
