#include "distributed/solve/links.hpp"

#include <fmt/ranges.h>

#include "core/fail.hpp"

namespace lacuna::detail::distributed {

template <int Axes>
Links::Links(const Part& part, int node, const std::vector<Coordinates<Axes>>& unknowns,
             std::span<const int> inner_faces)
    : faces_(2 * Axes) {
  const auto row_of = [&](const Coordinates<Axes>& cell) {
    const auto found = std::ranges::lower_bound(unknowns, cell);
    return found != unknowns.end() && *found == cell ? static_cast<int>(found - unknowns.begin()) : -1;
  };
  Communicator& ranks = part.ranks();
  Packets questions;
  on_each_rank(ranks, [&] {
    const Cell cells_in_block = part.level().cells_in_block(node, "a PoissonSolver");
    const NodeInfo& info = part.level().tree().node(node);
    std::map<int, std::vector<std::size_t>> foreign_links;
    links_.assign(unknowns.size() * faces_, -1);
    for (std::size_t link = 0; link < links_.size(); ++link) {
      const int face = static_cast<int>(link % faces_);
      if ((inner_faces[link / faces_] >> face & 1) == 0) continue;
      Coordinates<Axes> neighbor = unknowns[link / faces_];
      neighbor[face / 2] += face % 2 == 0 ? -1 : 1;
      links_[link] = row_of(neighbor);
      if (links_[link] >= 0) continue;
      const int owner = part.owner_of(block_of(info.from_origin(neighbor).value(), cells_in_block));
      append(questions[owner], neighbor);
      foreign_links[owner].push_back(link);
    }
    std::size_t position = unknowns.size();
    for (const auto& entry : foreign_links) {
      for (const std::size_t link : entry.second) links_[link] = to_int(position++);
    }
  });
  questions = ranks.exchange(std::move(questions));
  on_each_rank(ranks, [&] {
    for (const auto& [rank, packet] : questions) {
      for (const Coordinates<Axes>& cell : values_of<Coordinates<Axes>>(packet)) {
        if (wanted_rows_[rank].emplace_back(row_of(cell)) >= 0) continue;
        fail("the ranks disagree on whether cell ({}) is solid; distribute the field, or make it the same on all",
             fmt::join(cell, ", "));
      }
    }
  });
}

template Links::Links(const Part&, int, const std::vector<Coordinates<2>>&, std::span<const int>);
template Links::Links(const Part&, int, const std::vector<Coordinates<3>>&, std::span<const int>);

}  // namespace lacuna::detail::distributed
