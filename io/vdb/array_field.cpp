#include "io/vdb/array_field.hpp"

#include <cmath>

#include "core/array/array_state.hpp"
#include "core/recorder.hpp"
#include "io/output/host_table.hpp"

namespace lacuna::detail {
namespace {

/// OpenVDB's tools take a level set's background as the distance of everything outside its cells.
std::vector<std::byte> background_of(const HostTable& table, VolumeKind kind) {
  const ElementType element = table.element;
  if (kind != VolumeKind::level_set || !is_float(element.scalar) || element.components != 1)
    return std::vector<std::byte>(element.bytes());
  double largest = 0;
  for (const double distance : to_doubles(element.scalar, table.bytes)) {
    if (std::isfinite(distance)) largest = std::max(largest, std::abs(distance));
  }
  if (element.scalar == ScalarType::f32) return table_of(std::vector{static_cast<float>(largest)}).bytes;
  return table_of(std::vector{largest}).bytes;
}

}  // namespace

ArrayField::ArrayField(const ArrayHandle& array, VolumeKind kind) {
  constexpr std::array<int, 3> zeros{};
  const HostTable table = read_table(array);
  const Unrecorded unrecorded;
  const NodeHandle root = NodeHandle::new_root(zeros);
  const NodeHandle cells =
      root.add_child(NodeKind::hash, std::array{1, 1, 1}).add_child(NodeKind::bitmasked, std::array{8, 8, 8});
  field = cells.place(array.options().name, array.layout(), Storage::interleaved, background_of(table, kind).data(),
                      nullptr);
  tree = TreeHandle(root, array.owner()->context()->owner());
  const auto count = static_cast<std::size_t>(table.size());
  if (count > 0) field.write_box(zeros, table.extents, {table.bytes.data(), count, table.element.bytes()});
}

}  // namespace lacuna::detail
