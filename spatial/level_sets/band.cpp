#include "spatial/level_sets/band.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "core/tracing.hpp"
#include "snode/bulk/interior.hpp"
#include "snode/bulk/prune.hpp"
#include "snode/storage/distribution.hpp"
#include "snode/storage/tree_storage.hpp"

namespace lacuna::detail::level_sets {
namespace {

/// In cells, on each side. The time to restore distances grows with the square of the width.
constexpr double widest_band = 256;

Context& checked_context(std::string_view operation, const FieldHandle& field) {
  require_host(operation);
  require_undistributed(*field.tree(), operation);
  return field.tree()->context()->owner();
}

double chosen_cell_size(std::string_view operation, const FieldHandle& field, const BandOptions& options) {
  if (options.cell_size) return *options.cell_size;
  const double known = cell_size_of(field);
  if (std::isnan(known))
    fail("{} needs cubes, and the cells of field '{}' are none; to take them for cubes, give a cell_size", operation,
         field.name());
  return known > 0 ? known : 1;
}

void require_cell_size(std::string_view operation, const FieldHandle& field, double cell_size) {
  constexpr double rounding = 4 * std::numeric_limits<float>::epsilon();
  const double known = cell_size_of(field);
  if (!(known > 0) || std::abs(cell_size - known) <= rounding * known) return;
  fail(
      "{} has the cell_size {}, and field '{}' has cells of {}; use one size for both, or make the level set anew with "
      "the other",
      operation, cell_size, field.name(), known);
}

/// The band's half width on its wider side, in cells.
template <class T, int Axes>
T checked_width(std::string_view operation, const Field<T, Axes>& field, double cell_size) {
  const auto size = static_cast<T>(cell_size);
  if (!(size > 0 && std::isnormal(size))) fail("{} takes a positive, finite cell_size, not {}", operation, cell_size);
  if (!(field.background() > 0 && field.interior() < 0)) {
    fail(
        "{} needs a level set, and field '{}' has the background {} and the interior {}; place it with constants such "
        "as {{.background = 3, .interior = -3}}",
        operation, field.name(), field.background(), field.interior());
  }
  const auto [narrower, wider] = std::minmax({field.background() / size, -field.interior() / size});
  constexpr double one_cell = 0.999;  // allows for rounding
  if (narrower < one_cell || wider > widest_band) {
    fail(
        "{} needs a band of 1 to {} cells on each side, and field '{}' has {} with cells of {}; set cell_size, or "
        "place the field with other constants",
        operation, widest_band, field.name(), narrower < one_cell ? narrower : wider, cell_size);
  }
  return wider;
}

template <class T>
T with_margin(T width, const BandNeeds& needs) {
  return needs.margin ? std::max(width + 1, T{4}) : width;
}

/// The cells that a bounded layout has.
template <int Axes>
std::optional<Box<Axes>> bounds_of(const FieldHandle& field) {
  const NodeInfo& node = field.tree()->node(field.node().index);
  if (node.unbounded) return std::nullopt;
  const Region bounds = Region::of(node) + widen(node.origin);
  Box<Axes> box;
  for (int axis = 0; axis < Axes; ++axis) {
    box.begin[axis] = static_cast<int>(bounds.begin[axis]);
    box.end[axis] = static_cast<int>(std::min<std::int64_t>(bounds.end[axis], std::numeric_limits<int>::max()));
  }
  return box;
}

/// Moving the band changes which cells of its node are active, and which are interior.
void require_own_node(std::string_view operation, const FieldHandle& field) {
  const Structure& structure = field.tree()->structure();
  const NodeInfo& node = structure.nodes[field.node().index];
  if (node.is_list() || !node.is_childless())
    fail("{} needs field '{}' on a node that is no list and has no children", operation, field.name());
  for (const int other : structure.nodes[structure.fields[field.index].node].fields) {
    if (other == field.index || structure.fields[other].members == 0 || !has_interior(structure, other)) continue;
    fail(
        "{} would change which cells of field '{}' are interior, since it shares a node with field '{}'; give each "
        "its own node",
        operation, structure.fields[other].name, field.name());
  }
}

}  // namespace

template <class T, int Axes>
Band<T, Axes>::Band(std::string_view operation, const Values& field, const BandOptions& options, const BandNeeds& needs)
    : context(checked_context(operation, Internals::of(field))),
      cell_size(chosen_cell_size(operation, Internals::of(field), options)),
      width(with_margin(checked_width(operation, field, cell_size), needs)),
      field_(field),
      options_(options) {
  const bool differentiable = is_differentiating() && (field.is_differentiable() || needs.derivatives);
  const FieldOptions<T> constants{.background = width, .interior = -width, .differentiable = differentiable};
  Layout<Axes> layout;
  // With three sizes of tile, the inside of a body costs far less than its band.
  const Node<Axes> cells = layout.root().hash().pointer(16).pointer(4).bitmasked(block_side);
  // A tape that refuses a gradient names these fields, so they take the name that the caller knows.
  phi = cells.template place<T>(field.name(), constants);
  marks = cells.template place<std::int8_t>("marks");
  if (needs.scratch) {
    for (Values& each : scratch) each = cells.template place<T>(field.name(), constants);
  }
  if (needs.velocity)
    velocity = cells.template place<Eigen::Vector<T, Axes>>(field.name(), {.differentiable = differentiable});
  tree_ = finalize_for_tape(layout, context);
  topology = {operation, Internals::of(phi), Internals::of(marks)};
}

template <class T, int Axes>
Band<T, Axes>::Band(const Band& source, const BandNeeds& needs)
    : Band(source.topology.operation, source.field_, source.options_, needs) {
  phi.assign(source.phi);
}

template <class T, int Axes>
void Band<T, Axes>::load(const Values& source) const {
  require_undistributed(*Internals::of(source).tree(), topology.operation);
  require_cell_size(topology.operation, Internals::of(source), cell_size);
  (void)checked_width(topology.operation, source, cell_size);
  phi.assign(source);
  tree_->prune();
  require([&](const Cell& cell) { return !isnan(phi[cell]); }, fmt::format("field '{}' is NaN", source.name()));
  sweep("level_set_load", [&](const Cell& cell) {
    const Var<T> value = phi[cell];
    const auto is = [&](T constant) { return stop_gradient(value) == parameter(constant); };
    const Var<T> in_cells = limited(value / parameter(cell_size), largest_value);
    phi[cell] =
        select(is(source.background()), parameter(width), select(is(source.interior()), parameter(-width), in_cells));
  });
  if (const std::optional<Box<Axes>> bounds = bounds_of<Axes>(Internals::of(source))) close_at_border(*bounds);
  if (options_.cell_size) set_cell_size(Internals::of(source), cell_size);
}

/// Mirrors the inside cells at a layout's border into the cells beyond. So the surface that closes the body there lies
/// halfway between the two, and does not creep inwards from one call to the next.
template <class T, int Axes>
void Band<T, Axes>::close_at_border(const Box<Axes>& bounds) const {
  const auto mirror = [&](Cell cell) {
    const Var<T> value = phi[cell];
    for (int axis = 0; axis < Axes; ++axis) {
      const auto mirror_at = [&](int border, int steps) {
        if_(is_inside(value) && cell[axis] == number_argument<int>(border),
            [&] { phi[step(cell, axis, steps)] = -value; });
      };
      mirror_at(bounds.begin[axis], -1);
      mirror_at(bounds.end[axis] - 1, 1);
    }
  };
  kernel(context, "level_set_border", [&] { for_each(phi, mirror, {.independent = true}); })();
}

template <class T, int Axes>
void Band<T, Axes>::mark_surface() const {
  sweep("level_set_surface", [&](const Cell& cell) { marks[cell] = cast<std::int8_t>(is_at_surface(cell)); });
}

template <class T, int Axes>
void Band<T, Axes>::activate_surface(int steps, Neighbors neighbors) const {
  topology.activate_jumps();
  mark_surface();
  topology.activate_around_marks(steps, neighbors);
}

template <class T, int Axes>
void Band<T, Axes>::trim(T outside, T inside) const {
  sweep("level_set_trim", [&](const Cell& cell) {
    const Var<T> value = stop_gradient(phi[cell]);
    const Int side = select(value >= parameter(outside), 1, select(value <= parameter(-inside), -1, 0));
    // In a steep field even a large value can say where the surface is.
    const Bool is_needed = is_at_surface(cell) && abs(value) != parameter(width);
    marks[cell] = cast<std::int8_t>(select(is_needed, 0, side));
  });
  topology.remove_marked();
}

template <class T, int Axes>
void Band<T, Axes>::clip_to_layout() const {
  const FieldHandle& field = Internals::of(field_);
  const std::optional<Box<Axes>> bounds = bounds_of<Axes>(field);
  if (!bounds) return;
  const bool loses_band = any("level_set_clip", [&](const Cell& cell) {
    const Bool is_beyond = !is_in(*bounds, cell);
    marks[cell] = cast<std::int8_t>(is_beyond);
    return is_beyond && is_inside<T>(phi[cell]);
  });
  topology.remove_marked();
  const bool loses_interior = topology.clip_inside(region_of(*bounds));
  if (options_.clip || !(loses_band || loses_interior)) return;
  fail(
      "{}: the body reaches outside field '{}', which covers {}; use a larger layout or a hash node, or set `clip` to "
      "cut the body off",
      topology.operation, field.name(), field.tree()->structure().describe_bounds(field.node().index));
}

/// A dense node, or one with other fields, has active cells beyond the band. `assign` gave them the band's constants.
template <class T, int Axes>
void Band<T, Axes>::restore_constants() const {
  const Structure& structure = Internals::of(field_).tree()->structure();
  const int node = Internals::of(field_).node().index;
  const bool is_band_alone =
      structure.nodes[node].kind == NodeKind::bitmasked && structure.nodes[node].fields.size() == 1;
  if (is_band_alone || (field_.background() == width && field_.interior() == -width)) return;
  const auto restore = [&](Cell cell) {
    const Var<T> value = stop_gradient(field_[cell]);
    if_(abs(value) == parameter(width), [&] {
      const Var<T> constant = select(value < 0, parameter(field_.interior()), parameter(field_.background()));
      if_(!is_active(phi.node(), cell), [&] { field_[cell] = constant; });
    });
  };
  kernel(context, "level_set_constants", [&] { for_each(field_, restore); })();
}

template <class T, int Axes>
void Band<T, Axes>::store() const {
  const FieldHandle& field = Internals::of(field_);
  require_own_node(topology.operation, field);
  const auto size = static_cast<T>(cell_size);
  trim(field_.background() / size, -field_.interior() / size);
  clip_to_layout();
  if (cell_size != 1) sweep("level_set_store", [&](const Cell& cell) { phi[cell] = phi[cell] * parameter(cell_size); });
  context.synchronize();  // A GPU reports a fault in the caller's formula only now.
  topology.restrict(field, options_.reset_other_fields);
  field_.assign(phi);
  set_cell_size(field, cell_size);
  restore_constants();
  prune_above(*field.tree(), field.node().index);
}

template <class T, int Axes>
void Band<T, Axes>::require(const std::function<Bool(const Cell&)>& holds, std::string_view otherwise) const {
  no_grad([&] {
    if (!any("level_set_check", [&](const Cell& cell) { return !holds(cell); })) return;
    const Scalar<Eigen::Vector<int, Axes>> culprit(context);
    sweep("level_set_check", [&](const Cell& cell) { if_(!holds(cell), [&] { culprit.value() = cell; }); });
    const Coordinates<Axes> cell = culprit.read();
    fail("{}: {} at cell ({})", topology.operation, otherwise, fmt::join(cell, ", "));
  });
}

template <class T, int Axes>
Index<Axes> Band<T, Axes>::parameter(const Coordinates<Axes>& cell) {
  return tabulate<Axes, 1>([&](int axis, int) { return number_argument<int>(cell[axis]); });
}

template <class T, int Axes>
Index<Axes> Band<T, Axes>::step(const Cell& cell, int axis, int steps) {
  Cell next = cell;
  next[axis] += steps;
  return next;
}

template <class T, int Axes>
Bool Band<T, Axes>::is_in(const Box<Axes>& box, const Cell& cell) {
  return is_in_box<Axes>(cell, parameter(box.begin), parameter(box.end));
}

template <class T, int Axes>
Index<Axes> Band<T, Axes>::nearest_in(const Box<Axes>& box, const Cell& cell) {
  return cell.cwiseMax(parameter(box.begin)).cwiseMin(parameter(box.end) - Cell::Ones());
}

template <class T, int Axes>
Bool Band<T, Axes>::is_at_surface(const Cell& cell) const {
  const Bool inside = is_inside<T>(phi[cell]);
  Bool differs = false;
  for (int axis = 0; axis < Axes; ++axis) {
    for (const int steps : {-1, 1}) differs = differs || is_inside<T>(phi[neighbor(cell, axis, steps)]) != inside;
  }
  return differs;
}

#define LACUNA_BAND(T, Axes) template class Band<T, Axes>;
LACUNA_EACH_LEVEL_SET(LACUNA_BAND)

}  // namespace lacuna::detail::level_sets
