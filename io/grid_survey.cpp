#include "io/grid_survey.hpp"

#include "core/fail.hpp"

namespace lacuna::detail {
namespace {

/// Boyer and Moore's vote: if one value has more than half of the weight, it is the candidate at the end.
struct Vote {
  std::optional<float> candidate;
  std::int64_t lead = 0;

  void add(float value, std::int64_t weight) {
    if (!candidate) candidate = value;
    lead += same_value(value, *candidate) ? weight : -weight;
    if (lead < 0) *this = {value, -lead};
  }
};

void add_to_extent(GridSurvey& survey, const openvdb::Coord& origin) {
  if ((origin & (VdbUpper::DIM - 1)) != openvdb::Coord(0)) {
    fail<FileError>("the file is damaged (a node starts at ({}, {}, {}))", origin.x(), origin.y(), origin.z());
  }
  survey.extent.expand(openvdb::CoordBBox::createCube(origin, VdbUpper::DIM));
}

template <class Node>
void collect(GridSurvey& survey, const Node& node) {
  using Child = typename Node::ChildNodeType;
  constexpr bool root = std::same_as<Child, VdbUpper>;
  for (auto tile = node.cbeginValueAll(); tile; ++tile) {
    if (!tile.isValueOn() && same_value(*tile, survey.constants.background)) continue;
    if (root) add_to_extent(survey, tile.getCoord());
    survey.tiles.push_back({tile.getCoord(), Child::DIM, *tile, tile.isValueOn()});
  }
  for (auto child = node.cbeginChildOn(); child; ++child) {
    if (root) add_to_extent(survey, child->origin());
    if constexpr (std::same_as<Child, VdbLeaf>) {
      survey.leaves.push_back(&*child);
    } else {
      collect(survey, *child);
    }
  }
}

/// The inactive value that most cells hold, after the background. That of a level set is nearly always minus the
/// background, but its band may be wider on one side.
std::optional<float> choose_interior(ContextState& context, const GridSurvey& survey) {
  constexpr std::int64_t grain = 64;
  const float background = survey.constants.background;
  const auto eligible = [&](float value) {
    return survey.level_set ? across_surface(value, background) : !same_value(value, background);
  };
  std::vector<Vote> leaf_votes(survey.leaves.size());
  context.parallel_for(std::ssize(survey.leaves), grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t index = begin; index < end; ++index) {
      const float* values = survey.leaves[index]->buffer().data();
      for (auto cell = survey.leaves[index]->getValueMask().beginOff(); cell; ++cell) {
        if (eligible(values[cell.pos()])) leaf_votes[index].add(values[cell.pos()], 1);
      }
    }
  });

  Vote vote;
  for (const Vote& leaf : leaf_votes) {
    if (leaf.candidate) vote.add(*leaf.candidate, leaf.lead);
  }
  for (const Tile& tile : survey.tiles) {
    if (!tile.active && eligible(tile.value)) vote.add(tile.value, tile.cells());
  }
  return survey.level_set ? vote.candidate.value_or(-background) : vote.candidate;
}

}  // namespace

GridSurvey::GridSurvey(ContextState& context, const openvdb::FloatGrid& grid)
    : level_set(grid.getGridClass() == openvdb::GRID_LEVEL_SET), constants{.background = grid.background()} {
  collect(*this, grid.tree().root());
  constants.interior = choose_interior(context, *this);
}

}  // namespace lacuna::detail
