// Filling a field, and copying one to another.
#include "snode/bulk/values.hpp"

#include "core/fail.hpp"
#include "core/in_place.hpp"
#include "core/platform/streaming.hpp"
#include "snode/bulk/aligned.hpp"
#include "snode/bulk/field_view.hpp"
#include "snode/bulk/interior.hpp"
#include "snode/bulk/node_cells.hpp"
#include "snode/gpu/gpu_cell_set.hpp"
#include "snode/gpu/gpu_cells.hpp"
#include "snode/storage/changes.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail {
namespace {

/// Says which cells of a field's container are active.
class Activity {
 public:
  Activity(const FieldView& field, Place first) {
    if (field.info.kind == NodeKind::bitmasked) mask_ = field.tree.mask(field.node, first);
  }

  /// Calls `visit(offset, bits)` to cover a row, where bit k says whether cell `index + offset + k` is active.
  template <class Visit>
  void for_each_word_of(std::int64_t index, std::int64_t count, Visit visit) const {
    for_each_word(count, [&](std::int64_t offset, int length) {
      visit(offset, mask_ ? mask_->get(index + offset, length) : Bits::lowest(length));
    });
  }

 private:
  std::optional<Bits> mask_;
};

/// Writes the element to the active cells among `cells`.
void fill_active(const FieldView& field, const Part& part, const std::byte* element) {
  const Activity activity(field, part.first);
  const Rows rows(part.cells, part.container, part.container);
  for (const Plane& plane : field.planes) {
    std::byte* values = plane.at(field.tree, part.first);
    rows.for_each([&](std::int64_t index, std::int64_t) {
      activity.for_each_word_of(index, rows.length(), [&](std::int64_t offset, std::uint64_t bits) {
        plane.store(values + (index + offset) * plane.stride, bits, element + plane.offset);
      });
    });
  }
}

/// Gives each active cell of the target the source's value at that cell.
class ValueCopy {
 public:
  /// `matches` says that the target has every active and interior cell of the source.
  ValueCopy(const FieldView& target, const FieldView& source, const Point& offset, bool matches)
      : target_(target),
        source_(source),
        offset_(offset),
        back_(offset_between(target.info, source.info)),
        copies_whole_rows_(matches) {
    for (std::size_t number = 0; number < source.planes.size(); ++number) {
      const Plane& plane = source.planes[number];
      background_.resize(plane.offset + plane.bytes);
      std::memcpy(&background_[plane.offset], plane.constant(Inactive::background), plane.bytes);
      for (const Inactive which : {Inactive::background, Inactive::interior}) {
        copies_whole_rows_ &=
            std::memcmp(plane.constant(which), target.planes[number].constant(which), plane.bytes) == 0;
      }
    }
  }

  void operator()(const Part& part) const {
    if (!Region::of(source_.info).contains(part.cells + back_)) fill_active(target_, part, background_.data());
    source_.for_each_container(part.cells + back_,
                               [&](const Point& parent_cell, const Region& container, const Region& cells) {
                                 copy(part.first, find_container(source_.tree, source_.node, parent_cell),
                                      Rows(cells + offset_, part.container, container + offset_));
                               });
  }

  /// Whether a copy also sets the inactive cells.
  [[nodiscard]] bool copies_whole_rows() const { return copies_whole_rows_; }

  void copy(Place to, Place from, const Rows& rows) const {
    const Activity activity(target_, to);
    for (std::size_t number = 0; number < source_.planes.size(); ++number) {
      const Plane& output = target_.planes[number];
      const Plane& input = source_.planes[number];
      const Strided<std::byte> outputs{output.at(target_.tree, to), output.stride};
      const Strided<const std::byte> inputs{input.at(source_.tree, from), input.stride};
      // With the same constants, an inactive cell already holds what it would be given.
      if (copies_whole_rows_) {
        output.copy_rows(rows, outputs, inputs);
        continue;
      }
      rows.for_each([&](std::int64_t output_index, std::int64_t input_index) {
        activity.for_each_word_of(output_index, rows.length(), [&](std::int64_t offset, std::uint64_t bits) {
          output.copy_chosen(bits, outputs + (output_index + offset), inputs + (input_index + offset));
        });
      });
    }
  }

 private:
  const FieldView& target_;
  const FieldView& source_;
  Point offset_;
  Point back_;
  std::vector<std::byte> background_;  // the source's
  bool copies_whole_rows_;
};

bool has_interior(const FieldHandle& field) { return detail::has_interior(field.tree()->structure(), field.index); }

void require_room(const FieldHandle& target, const FieldHandle& source, const Interior& interior) {
  if (interior.empty()) return;
  const TreeStorage& tree = *target.tree();
  if (!has_interior(target)) {
    fail("field '{}' has interior cells, and field '{}' has no constant for them; set FieldOptions::interior",
         source.name(), target.name());
  }
  const int node = tree.structure().fields[target.index].node;
  require_inside(tree, node, interior.cells, "Field::assign");
  if (std::ranges::all_of(interior.tiles,
                          [&](const Region& tile) { return Region::of(tree.node(node)).contains(tile); }))
    return;
  fail("the interior of field '{}' reaches outside field '{}', which covers {}", source.name(), target.name(),
       tree.structure().describe_bounds(node));
}

/// Whether the two have the same cells active and interior, whatever they are.
bool share_topology(const FieldHandle& target, const FieldHandle& source) {
  return target.layout == source.layout && target.node().index == source.node().index &&
         (has_interior(target) || !has_interior(source));
}

/// Activates the source's active cells in the target, and makes the others interior or background as they are there.
/// `activate_cells` does the first part, and the caller has checked that those cells are inside the target.
void match_topology(const FieldHandle& target, const FieldHandle& source, const Point& offset,
                    const std::function<void()>& activate_cells) {
  TreeStorage& tree = *target.tree();
  const int node = target.node().index;
  const int source_node = source.node().index;
  const bool same_tree = target.layout == source.layout;
  const bool loses_interior = has_interior(source) && !has_interior(target);

  // A slot above both fields already says the same for both.
  const Interior interior = interior_of(*source.tree(), source.index, offset, same_tree && !loses_interior ? node : 0);
  require_room(target, source, interior);

  paint(tree, node, interior_of(tree, target.index, {}, same_tree ? source_node : 0), Inactive::background);
  activate_cells();
  paint(tree, node, interior, Inactive::interior);
}

/// Whether the field's values are all that a block of its node holds, apart from the mask.
bool fills_its_blocks(const FieldView& field) {
  const NodeInfo& parent = field.tree.node(field.info.parent);
  const auto holds_nothing_else = [&](int child) {
    return child == field.node || (child == parent.field_holder && field.tree.node(child).fields.empty());
  };
  return std::ranges::all_of(parent.children, holds_nothing_else) &&
         planes_of_node(field.tree.structure(), field.node).size() == field.planes.size();
}

/// Whether each plane of a container is one run of bytes in both fields, and the copy is too large to stay in the
/// cache.
bool is_worth_streaming(const FieldView& to, const FieldView& from) {
  constexpr std::int64_t cache_bytes = 8 << 20;
  const auto is_packed = [](const Plane& plane) { return plane.stride == plane.bytes; };
  std::int64_t bytes = 0;
  for (const Plane& plane : from.planes) bytes += plane.bytes * from.info.container_cells;
  return std::ranges::all_of(to.planes, is_packed) && std::ranges::all_of(from.planes, is_packed) &&
         bytes * std::ssize(from.tree.lists().containers(from.node)) > cache_bytes;
}

/// Activates each container and copies its values in one visit, so a new block is written to memory only once.
void assign_aligned(const FieldHandle& target, const FieldHandle& source, const FieldView& to, const FieldView& from,
                    const ValueCopy& values, const AlignedNodes& aligned) {
  const Region container = Region::at({}, to.info.extents);
  const Rows whole(container, container, container);
  AlignedNodes::Copy copy{[&](Place output, Place input) { values.copy(output, input, whole); },
                          values.copies_whole_rows() && fills_its_blocks(to)};
  if (copy.sets_whole_block && is_worth_streaming(to, from)) {
    copy.run = [&](Place output, Place input) {
      for (std::size_t n = 0; n < to.planes.size(); ++n)
        stream_copy(to.planes[n].at(to.tree, output), from.planes[n].at(from.tree, input),
                    whole.length() * to.planes[n].bytes);
    };
  }
  const bool was_empty = to.tree.lists().containers(to.node).empty();
  match_topology(target, source, aligned.offset(), [&] { aligned.unite(&copy); });
  if (was_empty) return;
  Parts(to.info, to.tree.lists().containers(to.node)).for_each(*to.tree.context(), [&](const Part& part) {
    if (!aligned.source_has_cells(part.container)) values(part);
  });
}

void assign_on_host(const FieldHandle& target, const FieldHandle& source, const FieldView& to, const FieldView& from) {
  const Point offset = offset_between(from.info, to.info);
  const ValueCopy values(to, from, offset, true);
  if (!share_topology(target, source)) {
    if (const auto aligned = AlignedNodes::match(to.tree, to.node, from.tree, from.node))
      return assign_aligned(target, source, to, from, values, *aligned);
    const CellSet active = active_set(from.tree, source.node().index, offset);
    require_inside(to.tree, target.node().index, active, "Field::assign");
    match_topology(target, source, offset, [&] { activate(to.tree, target.node().index, active); });
  }
  Parts(to.info, to.tree.lists().containers(to.node)).for_each(*to.tree.context(), values);
}

/// No interior has to be carried over.
void assign_on_gpu(const FieldHandle& target, const FieldHandle& source, const Point& offset) {
  const OnGpu to(*target.tree(), Use::write);
  const OnGpu from(*source.tree(), Use::read);
  if (!share_topology(target, source)) {
    const GpuCellSet active = active_set(*from, source.node().index, offset);
    require_inside(*to, target.node().index, active, "Field::assign");
    activate(*to, target.node().index, active);
  }
  copy_field_on_gpu(*to, target.index, *from, source.index);
}

/// Building lists on the host clears the flag `topology_changed`, which the GPU needs in order to drop its own lists.
void drop_gpu_lists(GpuTree& tree) {
  const Gpu::Lock gpu_lock(tree.gpu());
  tree.lists().make_stale();
}

void assign_on_device(const FieldHandle& target, const FieldHandle& source, const FieldView& to,
                      const FieldView& from) {
  if (to.tree.gpu() == nullptr) return assign_on_host(target, source, to, from);
  if (share_topology(target, source) || !(has_interior(target) || has_interior(source))) {
    return assign_on_gpu(target, source, offset_between(from.info, to.info));
  }
  drop_gpu_lists(*to.tree.gpu());
  drop_gpu_lists(*from.tree.gpu());
  const TreeAccess writing(to.tree, Use::write, TreeAccess::host_only);
  std::optional<TreeAccess> reading;
  if (target.layout != source.layout) reading.emplace(from.tree, Use::read, TreeAccess::host_only);
  assign_on_host(target, source, to, from);
}

}  // namespace

void copy_to_active_cells(const FieldHandle& target, const FieldHandle& source) {
  const FieldView to(target, "copying a field");
  const FieldView from(source, "copying a field");
  if (to.tree.gpu() != nullptr) {
    return copy_field_on_gpu(*OnGpu(to.tree, Use::write), target.index, *OnGpu(from.tree, Use::read), source.index);
  }
  const ValueCopy copy(to, from, offset_between(from.info, to.info), /*matches=*/false);
  Parts(to.info, to.tree.lists().containers(to.node)).for_each(*to.tree.context(), copy);
}

std::optional<Cell> find_interior_cell(const FieldHandle& field) {
  if (!has_interior(field)) return std::nullopt;
  TreeStorage& tree = *field.tree();
  if (tree.gpu() != nullptr) drop_gpu_lists(*tree.gpu());
  const TreeAccess reading(tree, Use::read, TreeAccess::host_only);
  const Point origin = widen(tree.node(field.node().index).origin);
  const Interior interior = interior_of(tree, field.index, origin, 0);
  if (interior.empty()) return std::nullopt;
  Point found = interior.tiles.empty() ? Point{} : interior.tiles[0].begin;
  interior.cells.for_each_in_turn(
      [&](const Brick& brick) { found = interior.cells.shape().cell(brick.key, brick.mask.first()); });
  return for_axes<int>([&](int axis) { return static_cast<int>(found[axis]); });
}

void copy_interior(std::string_view operation, const FieldHandle& target, const FieldHandle& source) {
  TreeStorage& to = *target.tree();
  TreeStorage& from = *source.tree();
  require_undistributed(to, "an expression of level sets");
  require_undistributed(from, "an expression of level sets");
  announce_topology(operation, target.tree());
  if (to.gpu() != nullptr) drop_gpu_lists(*to.gpu()), drop_gpu_lists(*from.gpu());
  const TreeAccess writing(to, Use::write, TreeAccess::host_only);
  std::optional<TreeAccess> reading;
  if (&to != &from) reading.emplace(from, Use::read, TreeAccess::host_only);
  match_topology(target, source, offset_between(from.node(source.node().index), to.node(target.node().index)), [] {});
}

void FieldHandle::fill(const void* value) const {
  const FieldView field(*this, "Field::fill");
  if (Distribution* const ranks = ranks_to_call(field.tree)) {
    const TreeCall call{.name = "Field::fill",
                        .kind = TreeCall::Kind::keeps_ghosts,
                        .node = field.node,
                        .field = index,
                        .values = {value, 1, element_bytes(field.tree.structure(), index)}};
    return ranks->run(call, [&] { fill(value); });
  }
  if (is_followed(field.tree, index)) {
    announce_write("Field::fill", *this, Change::values, {value, 1, element_bytes(field.tree.structure(), index)},
                   &FieldHandle::fill);
  }
  if (field.tree.gpu() != nullptr) return fill_on_gpu(*OnGpu(field.tree, Use::write), index, value);
  Parts(field.info, field.tree.lists().containers(field.node)).for_each(*field.tree.context(), [&](const Part& part) {
    fill_active(field, part, static_cast<const std::byte*>(value));
  });
}

void FieldHandle::assign(const FieldHandle& source) const {
  const FieldView to(*this, "Field::assign");
  const FieldView from(source, "Field::assign");
  require_same_context(*to.tree.context(), *from.tree.context(),
                       fmt::format("fields '{}' and '{}'", name(), source.name()));
  if (Distribution* const ranks = ranks_to_call(to.tree, from.tree, "Field::assign")) {
    const NodeHandle cells = source.node();
    const auto kind = share_topology(*this, source) ? TreeCall::Kind::keeps_ghosts : TreeCall::Kind::changes_own_cells;
    const TreeCall call{
        .name = "Field::assign", .kind = kind, .node = to.node, .source = &cells, .numbers = {index, source.index}};
    return ranks->run(call, [&] { assign(source); });
  }
  require_whole(from.tree, source.index);
  if (layout == source.layout && index == source.index) return prepare_change_in_place(to.tree.derivative(index));
  const HostOperation operation{.name = "Field::assign",
                                .kind = HostOperation::Kind::copy,
                                .target = {.tree = tree(), .field = index},
                                .change = share_topology(*this, source) ? Change::values : Change::anything,
                                .source = {.tree = source.tree(), .field = source.index},
                                .replaces_all = true};
  announce(operation);
  assign_on_device(*this, source, to, from);
  set_cell_size(*this, cell_size_of(source));
  if (Recorder* const recorder = active_differentiation()) recorder->note_copied(operation);
}

}  // namespace lacuna::detail
