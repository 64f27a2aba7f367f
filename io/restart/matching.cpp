#include "io/restart/matching.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "io/restart/description.hpp"
#include "io/restart/format.hpp"

namespace lacuna::detail::restart {
namespace {

/// The fields that the user placed, in order for each label.
std::map<std::string, std::vector<int>> fields_by_label(const Structure& structure) {
  std::map<std::string, std::vector<int>> fields;
  for (int field = 0; field < std::ssize(structure.fields); ++field) {
    const FieldInfo& info = structure.fields[field];
    if (is_saved(info) && !is_lengths(structure, field)) fields[label_of(info)].push_back(field);
  }
  return fields;
}

/// The node that has the fields of this one, and is active where it is.
int cells_of(const Structure& structure, int node) {
  return structure.nodes[node].holds_blocks() ? structure.nodes[node].field_holder : node;
}

std::vector<int> own_children(const Structure& structure, int node) {
  std::vector<int> children = structure.nodes[node].children;
  std::erase(children, structure.nodes[node].field_holder);
  return children;
}

/// How many cells of `fine` lie along an axis of one cell of `coarse`, which is at or above it.
int cells_across(const Structure& structure, int coarse, int fine, int axis) {
  return structure.nodes[fine].size[axis] / structure.nodes[coarse].size[axis];
}

/// The cells along an axis of the node's largest blocks, to whose size its bounds are rounded.
int largest_block(const Structure& structure, int node, int axis) {
  for (const int above : structure.path_to(node)) {
    if (structure.nodes[above].extents[axis] > 1) return cells_across(structure, above, node, axis);
  }
  return 1;
}

class LayoutMatcher {
 public:
  LayoutMatcher(const Structure& saved, const Structure& target, std::uint32_t version, const RestoreOptions& options,
                const InputFile& file)
      : saved_(saved), target_(target), version_(version), options_(options), file_(file) {}

  std::vector<NodeMatch> run() {
    if (saved_.axes != target_.axes) refuse("it has {} axes, and this tree has {}", saved_.axes, target_.axes);
    match_fields();
    match_nodes_without_fields();
    for (const NodeMatch& match : matches_) {
      require_same_bounds(match);
      for (const NodeMatch& other : matches_) require_same_proportion(match, other);
    }
    for (const NodeMatch& match : std::vector(matches_)) match_blocks_above(match);
    return std::move(matches_);
  }

 private:
  template <class... Arguments>
  [[noreturn]] void refuse(fmt::format_string<Arguments...> cause, Arguments&&... arguments) const {
    file_.refuse("it was saved from another layout: " +
                 printable(fmt::format(cause, std::forward<Arguments>(arguments)...)));
  }

  NodeMatch& match_of(int saved, int target) {
    const auto found = std::ranges::find_if(
        matches_, [&](const NodeMatch& match) { return match.saved == saved && match.target == target; });
    return found != matches_.end() ? *found : matches_.emplace_back(NodeMatch{saved, target});
  }

  /// Fields that share a name are matched in order.
  void match_fields() {
    const auto saved = fields_by_label(saved_);
    const auto target = fields_by_label(target_);
    for (const auto& [label, fields] : saved) {
      if (!target.contains(label) && !options_.allow_extra_fields)
        refuse("this tree has no field '{}'; place it, or set allow_extra_fields to leave it out", label);
    }
    for (const auto& [label, fields] : target) {
      const auto namesakes = saved.find(label);
      if (namesakes == saved.end()) {
        if (options_.allow_missing_fields) continue;
        refuse("the file has no field '{}'; set allow_missing_fields to leave that at its background", label);
      }
      if (namesakes->second.size() != fields.size()) {
        refuse("the file has {} fields named '{}', and this tree has {}; give each a name of its own",
               namesakes->second.size(), label, fields.size());
      }
      for (std::size_t k = 0; k < fields.size(); ++k) match_field(namesakes->second[k], fields[k]);
    }
  }

  void match_field(int saved, int target) {
    const FieldInfo& from = saved_.fields[saved];
    const FieldInfo& to = target_.fields[target];
    if (from.element.scalar != to.element.scalar || from.element.components != to.element.components ||
        (version_ > 1 && from.element.columns != to.element.columns)) {
      refuse("field '{}' holds {} in the file, and {} in this tree", from.name, type_and_shape(from.element),
             type_and_shape(to.element));
    }
    if (saved_.nodes[from.node].is_list() != target_.nodes[to.node].is_list())
      refuse("field '{}' is on a dynamic node in only one of the file and this tree", from.name);
    FieldMatch match{saved, target, order_of_components(from.element, to.element)};
    const int bytes = size_of(to.element.scalar);
    for (const Inactive which : {Inactive::background, Inactive::interior}) {
      for (int component = 0; component < to.element.components; ++component) {
        const std::byte* const constant = to.constant(which) + component * bytes;
        if (std::equal(constant, constant + bytes, from.constant(which) + match.components[component] * bytes))
          continue;
        refuse("field '{}' has another {} in the file, which its inactive cells would lose", from.name,
               which == Inactive::background ? "background" : "interior");
      }
    }
    match_of(from.node, to.node).fields.push_back(std::move(match));
  }

  [[nodiscard]] std::vector<int> order_of_components(ElementType from, ElementType to) const {
    const bool is_transposed = version_ > 1 && from.is_row_major != to.is_row_major;
    const int inner = to.is_row_major ? to.columns : to.components / to.columns;
    const int outer = to.components / inner;
    std::vector<int> components(to.components);
    for (int k = 0; k < to.components; ++k) components[k] = is_transposed ? k % inner * outer + k / inner : k;
    return components;
  }

  /// Pairs the nodes by their places in the two trees. Returns false if those differ in more than their extents.
  bool pair_by_place(int saved, int target, std::vector<int>& counterparts) const {
    const std::vector<int> from = own_children(saved_, saved);
    const std::vector<int> to = own_children(target_, target);
    if (saved_.nodes[saved].kind != target_.nodes[target].kind || from.size() != to.size() ||
        saved_.nodes[saved].is_list() != target_.nodes[target].is_list())
      return false;
    counterparts[cells_of(saved_, saved)] = cells_of(target_, target);
    for (std::size_t k = 0; k < from.size(); ++k) {
      if (!pair_by_place(from[k], to[k], counterparts)) return false;
    }
    return true;
  }

  /// A node's active cells are data too, such as a set of marked cells. A node with no field to identify it is matched
  /// by its place in the tree.
  void match_nodes_without_fields() {
    std::vector<int> counterparts(saved_.nodes.size(), -1);
    const bool are_alike =
        pair_by_place(0, 0, counterparts) && std::ranges::all_of(matches_, [&](const NodeMatch& match) {
          return counterparts[match.saved] == match.target;
        });
    for (int node = 1; node < std::ssize(saved_.nodes); ++node) {
      if (saved_.owner_of(node) != node || !saved_.nodes[node].is_childless() || saved_.decider_of(node) == 0) continue;
      const int cells = cells_of(saved_, node);
      if (are_alike) {
        match_of(cells, counterparts[cells]);
      } else if (saved_.nodes[cells].fields.empty() && !options_.allow_extra_fields) {
        refuse("its node {} has no field by which to find it in this tree; set allow_extra_fields to leave it out",
               node);
      }
    }
  }

  /// The axis along which a list runs is not a spatial one.
  [[nodiscard]] int spatial_axes(const NodeMatch& match) const {
    return saved_.axes - (saved_.nodes[match.saved].is_list() ? 1 : 0);
  }

  /// Blocks of another size round the bounds differently. Any larger difference means that the grid has changed its
  /// resolution or its place.
  void require_same_bounds(const NodeMatch& match) const {
    const NodeInfo& from = saved_.nodes[match.saved];
    const NodeInfo& to = target_.nodes[match.target];
    if (options_.allow_other_bounds || from.unbounded || to.unbounded) return;
    for (int axis = 0; axis < spatial_axes(match); ++axis) {
      const int slack = std::max(largest_block(saved_, match.saved, axis), largest_block(target_, match.target, axis));
      const std::int64_t shift = std::int64_t{to.origin[axis]} - from.origin[axis];
      if (std::abs(shift) < slack && std::abs(shift + to.size[axis] - from.size[axis]) < slack) continue;
      refuse("{} covers {} in the file, and {} in this tree; set allow_other_bounds if the coordinates mean the same",
             saved_.describe_node(match.saved), saved_.describe_bounds(match.saved),
             target_.describe_bounds(match.target));
    }
  }

  /// A value for each block has no meaning once the blocks have another size.
  void require_same_proportion(const NodeMatch& a, const NodeMatch& b) const {
    const auto are_related = [](const Structure& structure, int first, int second) {
      return first != 0 && second != 0 && structure.path_to(first)[0] == structure.path_to(second)[0];
    };
    if (!are_related(saved_, a.saved, b.saved) || !are_related(target_, a.target, b.target)) return;
    for (int axis = 0; axis < std::min(spatial_axes(a), spatial_axes(b)); ++axis) {
      if (std::int64_t{saved_.nodes[a.saved].size[axis]} * target_.nodes[b.target].size[axis] ==
          std::int64_t{saved_.nodes[b.saved].size[axis]} * target_.nodes[a.target].size[axis])
        continue;
      refuse("the cells of {} have changed in size beside those of {}", saved_.describe_node(a.saved),
             saved_.describe_node(b.saved));
    }
  }

  /// If the two layouts have the same blocks, an active block with no active cell stays active.
  void match_blocks_above(const NodeMatch& match) {
    const auto are_same_blocks = [&](int saved, int target) {
      const NodeInfo& from = saved_.nodes[saved];
      const NodeInfo& to = target_.nodes[target];
      if (from.kind == NodeKind::dense || to.kind == NodeKind::dense || from.is_list() || to.is_list()) return false;
      for (int axis = 0; axis < saved_.axes; ++axis) {
        if (cells_across(saved_, saved, match.saved, axis) != cells_across(target_, target, match.target, axis))
          return false;
      }
      return from.origin == to.origin && from.low == to.low && from.high == to.high &&
             saved_.nodes[match.saved].origin == target_.nodes[match.target].origin;
    };
    // Nodes with extents of 1 have the cells of their parents, so each is paired with the first that is still free.
    const std::vector<int> candidates = target_.path_to(match.target);
    auto next = candidates.begin();
    for (const int saved : saved_.path_to(match.saved)) {
      const auto found =
          std::find_if(next, candidates.end(), [&](int target) { return are_same_blocks(saved, target); });
      if (found == candidates.end()) continue;
      // Below these, the cells of the matched node itself are the ones that say what is active.
      if (saved == saved_.decider_of(match.saved) || *found == target_.decider_of(match.target)) return;
      match_of(cells_of(saved_, saved), cells_of(target_, *found));
      next = found + 1;
    }
  }

  const Structure& saved_;
  const Structure& target_;
  std::uint32_t version_;
  const RestoreOptions& options_;
  const InputFile& file_;
  std::vector<NodeMatch> matches_;
};

}  // namespace

std::vector<NodeMatch> match_layouts(const Structure& saved, const Structure& target, std::uint32_t version,
                                     const RestoreOptions& options, const InputFile& file) {
  return LayoutMatcher(saved, target, version, options, file).run();
}

}  // namespace lacuna::detail::restart
