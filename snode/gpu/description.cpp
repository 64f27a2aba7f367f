#include "snode/gpu/description.hpp"

#include <climits>

#include "snode/bulk/planes.hpp"

namespace lacuna::detail {
namespace {

constexpr std::string_view for_describing = "describing a tree";

void add_values(const Structure& structure, std::span<const Plane> values, std::int64_t cells,
                std::vector<PlaneView>& planes) {
  for (const Plane& plane : values) {
    PlaneView view{.offset = structure.fields[plane.field].planes[plane.component],
                   .cells = cells,
                   .bytes = plane.bytes,
                   .stride = plane.stride,
                   .element_offset = plane.offset};
    std::memcpy(&view.background, plane.constant(Inactive::background), plane.bytes);
    std::memcpy(&view.interior, plane.constant(Inactive::interior), plane.bytes);
    planes.push_back(view);
  }
}

}  // namespace

Description::Description(const ContextState& context, const Structure& structure, const PoolView* pools)
    : context_(context),
      structure_(structure),
      pools_(pools),
      nodes_(context, std::ssize(structure.nodes), for_describing) {
  std::vector<NodeView> views;
  for (int index = 0; index < std::ssize(structure.nodes); ++index) {
    std::vector<PlaneView> planes;
    add_planes(index, 1, planes);
    node_planes_.push_back(keep_planes(planes));
    views.push_back(view_of(index));
  }
  nodes_.upload(views);

  pool_planes_.push_back(node_planes_[0]);
  for (const PoolInfo& pool : std::span(structure.pools).subspan(1)) {
    std::vector<PlaneView> planes;
    for (const int child : structure.nodes[pool.owner].children) {
      add_planes(child, structure.nodes[child].container_cells, planes);
    }
    pool_planes_.push_back(keep_planes(planes));
  }

  for (int field = 0; field < std::ssize(structure.fields); ++field) {
    std::vector<PlaneView> planes;
    add_values(structure, detail::planes_of_field(structure, field), 1, planes);
    field_planes_.push_back(keep_planes(planes));
    backgrounds_.push_back(keep(structure.fields[field].constants[0]).data());
  }
}

std::int64_t Description::bytes_held() const {
  std::int64_t bytes = nodes_.bytes();
  for (const GpuBuffer<std::byte>& buffer : kept_) bytes += buffer.bytes();
  return bytes;
}

template <class T>
std::span<const T> Description::keep(const std::vector<T>& values) {
  const std::byte* copy = kept_.emplace_back(context_, std::as_bytes(std::span(values)), for_describing).data();
  return {reinterpret_cast<const T*>(copy), values.size()};
}

Description::Planes Description::keep_planes(const std::vector<PlaneView>& planes) {
  Planes result{keep(planes)};
  for (const PlaneView& plane : planes) {
    const bool is_mask = plane.kind == PlaneView::Kind::mask;
    result.widest = std::max(result.widest, is_mask ? plane.cells / Bits::word_bits : plane.cells);
    result.bytes += is_mask ? plane.cells / CHAR_BIT : plane.cells * plane.bytes;
  }
  return result;
}

/// Adds the planes of the node and of all below it in the same block, for `cells` of the node's cells.
void Description::add_planes(int node, std::int64_t cells, std::vector<PlaneView>& planes) const {
  const NodeInfo& info = structure_.nodes[node];
  if (info.kind == NodeKind::pointer) {
    planes.push_back({.kind = PlaneView::Kind::slots,
                      .offset = info.plane,
                      .cells = cells,
                      .bytes = sizeof(BlockNumber),
                      .stride = sizeof(BlockNumber),
                      .interior = structure_.shared_blocks - 1,
                      .below = pools_ + info.child_pool});
  }
  if (info.holds_blocks()) return;
  if (info.kind == NodeKind::bitmasked) {
    planes.push_back(
        {.kind = PlaneView::Kind::mask, .offset = info.plane, .cells = cells, .has_children = !info.children.empty()});
  }
  add_values(structure_, detail::planes_of_node(structure_, node), cells, planes);
  for (const int child : info.children) add_planes(child, cells * structure_.nodes[child].container_cells, planes);
}

NodeView Description::view_of(int node) {
  const NodeInfo& info = structure_.nodes[node];
  std::vector<PathStep> path;
  for (int level = node; level > 0; level = structure_.nodes[level].parent) {
    path.insert(path.begin(), {this->node(level), span_of(structure_.nodes[level], info)});
  }
  return {.kind = info.kind,
          .has_children = !info.children.empty(),
          .axes = structure_.axes,
          .extents = info.extents,
          .origin = info.origin,
          .bounds = Region::of(info),
          .container_cells = info.container_cells,
          .block_cells = info.block_cells,
          .plane = info.plane,
          .pool = pools_ + info.pool,
          .child_pool = pools_ + info.child_pool,
          .parent = this->node(std::max(info.parent, 0)),
          .path = keep(path),
          .planes = node_planes_[node].views,
          .lengths_node = info.is_list() ? this->node(structure_.fields[info.lengths].node) : nullptr,
          .lengths_plane = info.is_list() ? structure_.fields[info.lengths].planes[0] : 0};
}

}  // namespace lacuna::detail
