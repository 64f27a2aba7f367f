#include "cli/layouts/layout_candidates.hpp"

#include <fmt/ranges.h>

#include "core/memory.hpp"

namespace lacuna::cli {
namespace {

using Top = Candidate::Top;

Extents<3> extents_to_cover(const Box<3>& bounds, int side) {
  const auto along = [&](int axis) {
    return detail::divide_up(std::int64_t{bounds.end[axis]} - bounds.begin[axis], side);
  };
  return {along(0), along(1), along(2)};
}

}  // namespace

std::string Candidate::shape_name() const {
  if (top == Top::dense) return "dense";
  return fmt::format("{}.{}({})", top == Top::hash ? "hash" : "pointer", bitmasked ? "bitmasked" : "dense", block);
}

std::vector<Candidate> all_candidates() {
  std::vector<Candidate> shapes{{Top::dense}};
  for (const bool bitmasked : {false, true}) {
    for (const int block : {4, 8, 16}) shapes.push_back({Top::pointer, bitmasked, block});
  }
  for (const int block : {4, 8, 16}) shapes.push_back({Top::hash, true, block});

  std::vector<Candidate> candidates;
  for (Candidate shape : shapes) {
    for (const Storage storage : {Storage::separate, Storage::interleaved}) {
      shape.storage = storage;
      candidates.push_back(shape);
    }
  }
  return candidates;
}

FittedLayout::FittedLayout(const Candidate& candidate, const Box<3>& bounds) {
  constexpr int middle_side = 16;
  constexpr double most_top_slots = 1 << 18;
  const bool bounded = candidate.top != Top::hash;
  if (bounded) layout = Layout<3>({.origin = bounds.begin});
  code = bounded ? fmt::format("Layout<3> layout({{.origin = {{{}}}}});", fmt::join(bounds.begin, ", "))
                 : "Layout<3> layout;";
  code += " auto u = layout.root()";
  cells = layout.root();
  const auto add = [&](std::string_view name, Node<3> (Node<3>::*child)(const Extents<3>&) const,
                       const Extents<3>& extents) {
    cells = (cells.*child)(extents);
    const bool is_cube = extents == Extents<3>(extents[0]);
    code +=
        is_cube ? fmt::format(".{}({})", name, extents[0]) : fmt::format(".{}({{{}}})", name, fmt::join(extents, ", "));
  };

  if (candidate.top == Top::dense) {
    add("dense", &Node<3>::dense, extents_to_cover(bounds, 1));
  } else if (candidate.top == Top::hash) {
    cells = cells.hash();
    code += ".hash()";
  } else {
    const Extents<3> blocks = extents_to_cover(bounds, candidate.block);
    const bool needs_two_levels = 1.0 * blocks[0] * blocks[1] * blocks[2] > most_top_slots;
    if (needs_two_levels) add("pointer", &Node<3>::pointer, extents_to_cover(bounds, middle_side * candidate.block));
    add("pointer", &Node<3>::pointer, needs_two_levels ? Extents<3>(middle_side) : blocks);
  }
  if (candidate.bitmasked) add("bitmasked", &Node<3>::bitmasked, candidate.block);
  if (!candidate.bitmasked && candidate.top != Top::dense) add("dense", &Node<3>::dense, candidate.block);
  code += fmt::format(".place<Eigen::Vector3f>(\"u\", {{.storage = Storage::{}}});", candidate.storage_name());
}

}  // namespace lacuna::cli
