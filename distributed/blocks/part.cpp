#include "distributed/blocks/part.hpp"

namespace lacuna::detail::distributed {

void sort_blocks(Blocks& blocks) {
  std::ranges::sort(blocks);
  blocks.erase(std::ranges::unique(blocks).begin(), blocks.end());
}

Part::Part(TreeStorage& tree, std::shared_ptr<ClusterState> cluster, std::shared_ptr<Division> division)
    : level_(tree),
      cluster_(std::move(cluster)),
      division_(std::move(division)),
      number_(cluster_->ranks.next_serial()) {
  division_->add({tree.handle(0).tree(), this});
}

bool Part::is_aligned(int node, const Part& other, int other_node) const {
  const auto grid_of = [](const BlockLevel& level, int index) {
    const NodeInfo& info = level.tree().node(index);
    return std::pair(span_of(level.tree().node(level.node()), info), info.origin);
  };
  return division_ == other.division_ && grid_of(level_, node) == grid_of(other.level_, other_node);
}

Part::Census& Part::census() {
  const std::uint64_t generation = level_.tree().lists().generation();
  if (census_ && census_->generation == generation) return *census_;
  Census census{generation};
  for (const Cell& block : level_.active_blocks()) (owns(block) ? census.own : census.ghosts).push_back(block);
  sort_blocks(census.own);
  sort_blocks(census.ghosts);
  return census_.emplace(std::move(census));
}

const Halo& Part::halo(const std::set<Cell>& steps) {
  Census& known = census();
  const auto found = known.halos.find(steps);
  return found != known.halos.end() ? found->second : known.halos[steps] = foreign_neighbors(known.own, steps);
}

Halo Part::foreign_neighbors(const Blocks& blocks, const std::set<Cell>& steps) const {
  std::map<Cell, Sides> neighbors;
  for (const Cell& block : blocks) {
    for (std::size_t place = 0; const Cell& step : steps) {
      // One that wraps around is outside the layout, or else fetched in vain.
      const Cell neighbor = for_axes<int>([&](int axis) { return std::int64_t{block[axis]} + step[axis]; });
      if (!owns(neighbor)) neighbors[neighbor] |= side_of(place);
      ++place;
    }
  }
  Halo halo;
  for (const auto& [block, sides] : neighbors) {
    halo.blocks.push_back(block);
    halo.sides.push_back(sides);
  }
  return halo;
}

void Part::drop_ghosts(const Blocks& kept) {
  Blocks dropped;
  std::ranges::set_difference(ghosts(), kept, std::back_inserter(dropped));
  for (const Cell& block : dropped) level_.remove(block);
}

void Part::fetch(const Blocks& blocks, std::span<const int> fields) { request(blocks, {}, fields, nullptr); }

void Part::fetch_layers(const Halo& halo, std::span<const int> fields, int node, const std::set<Cell>& offsets) {
  StencilHalo* stencil = nullptr;
  ranks().attempt([&] { stencil = &stencils_.try_emplace({node, offsets}, level_, node, offsets).first->second; });
  request(halo.blocks, halo.sides, fields, stencil);
}

void Part::request(const Blocks& blocks, std::span<const Sides> sides, std::span<const int> fields,
                   StencilHalo* stencil) {
  struct Request {
    Cell block;
    Sides sides;
  };
  const auto positions_for = [&](const Request& request) {
    return stencil != nullptr ? BlockLevel::Positions(stencil->positions(request.sides)) : std::nullopt;
  };
  // The blocks of a halo lie far apart, and since the last sweep they have left the cache.
  const auto for_each_request = [&](const Packet& packet, const auto& visit) {
    constexpr std::size_t lookahead = 4;
    const std::vector<Request> list = values_of<Request>(packet);
    for (std::size_t n = 0; n < list.size(); ++n) {
      if (n + lookahead < list.size())
        level_.prefetch(list[n + lookahead].block, fields, positions_for(list[n + lookahead]));
      visit(list[n].block, positions_for(list[n]));
    }
  };
  // A rank that has failed sends nothing, and the others then learn why from the next check.
  const auto attempt = [&](const std::function<void()>& work, Packets& product) {
    if (!ranks().has_failed()) ranks().attempt(work);
    if (ranks().has_failed()) product.clear();
  };

  Packets requests;
  const auto ask = [&] {
    const Region layout = Region::of(level_.tree().node(level_.node()));
    for (std::size_t n = 0; n < blocks.size(); ++n) {
      if (layout.contains(widen(blocks[n])))
        append(requests[owner_of(blocks[n])], Request{blocks[n], sides.empty() ? 0 : sides[n]});
    }
  };
  attempt(ask, requests);
  const Packets asked = ranks().exchange(requests);

  Packets replies;
  const auto reply = [&] {
    for (const auto& [rank, packet] : asked) {
      Packet& values = replies[rank];
      for_each_request(packet, [&](const Cell& block, BlockLevel::Positions positions) {
        level_.pack(block, fields, values, positions);
      });
    }
  };
  attempt(reply, replies);
  const Packets answers = ranks().exchange(std::move(replies));

  const auto take = [&] {
    for (const auto& [rank, packet] : answers) {
      PacketReader reader(packet);
      for_each_request(requests.at(rank), [&](const Cell& block, BlockLevel::Positions positions) {
        level_.unpack(block, fields, reader, positions);
      });
    }
  };
  attempt(take, requests);
}

}  // namespace lacuna::detail::distributed
