#include "spatial/meshes/nesting.hpp"

#include <map>
#include <set>

#include "core/disjoint_sets.hpp"

namespace lacuna::detail::meshes {
namespace {

class Nester {
 public:
  Nester(Context& context, const Shells& shells, const Pieces& pieces, const LoosePieces& loose)
      : shells_(shells.list),
        enclosure_(context, shells, pieces, loose),
        loose_(static_cast<int>(shells_.size())),
        roles_(shells_.size()),
        repeats_(shells_.size()),
        hosts_(shells_.size()),
        families_(shells_.size() + 1),
        cavities_(shells_.size() + 1) {
    find_depths();
    drop_repeats();
    join_families();
    weigh_cavities();
    if (loose.as_given.empty()) return;
    // Loose pieces may close the holes of a shell, or line any number of cavities in an outer one.
    cavities_[loose_] = 2;
    for (int index = 0; index < loose_; ++index) {
      const bool is_island = shells_[index].is_hidden && enclosure_.is_outweighed(index);
      const bool is_open_body = !pieces.list[shells_[index].piece].is_closed && !roles_[index].is_cavity;
      if ((depths_[index] == 0 || is_open_body) && !is_island) families_.unite(index, loose_);
    }
  }

  Nesting result() && {
    const std::vector<int> layers = choose_layers();
    for (int index = 0; index < loose_; ++index) roles_[index].layer = layers[families_.find(index)];
    return {std::move(roles_), layers[families_.find(loose_)]};
  }

 private:
  static constexpr int unpeeled = -1;

  [[nodiscard]] bool may_cover(const Enclosure::Pair& pair) const {
    return pair.is_partly_within && shells_[pair.inner].faces_out != shells_[pair.outer].faces_out &&
           !enclosure_.coincide(pair);
  }

  /// Shells that only cover each other are bodies.
  void find_depths() {
    depths_.assign(shells_.size(), unpeeled);
    for (int depth = 0; std::ranges::count(depths_, unpeeled) > 0; ++depth) {
      std::vector<bool> counts;
      for (const Enclosure::Pair& pair : enclosure_.pairs())
        counts.push_back(depths_[pair.inner] == unpeeled && depths_[pair.outer] == unpeeled && may_cover(pair));
      const std::vector<bool> is_covered = enclosure_.find_covered(counts, /*with_loose=*/depth == 0);
      for (int index = 0; index < loose_; ++index) {
        if (depths_[index] == unpeeled && !is_covered[index]) depths_[index] = depth;
      }
      if (depth > 0 && std::ranges::count(depths_, depth) == 0) std::ranges::replace(depths_, unpeeled, 0);
    }
    for (int index = 0; index < loose_; ++index) roles_[index].is_cavity = depths_[index] % 2 == 1;
  }

  /// Of shells that coincide, the first body stays, or else the first cavity.
  void drop_repeats() {
    const auto rank = [&](int index) { return std::pair(roles_[index].is_cavity, index); };
    for (const Enclosure::Pair& pair : enclosure_.pairs()) {
      if (rank(pair.inner) < rank(pair.outer) || !enclosure_.coincide(pair)) continue;
      roles_[pair.inner].is_repeat = true;
      repeats_.unite(pair.inner, pair.outer);
      families_.unite(pair.inner, pair.outer);
    }
  }

  /// A cavity that no one body encloses belongs to all that it meets, and may be negative beyond each.
  void join_families() {
    const auto is_host = [&](const Enclosure::Pair& pair) {
      return roles_[pair.inner].is_cavity && depths_[pair.outer] == depths_[pair.inner] - 1 && may_cover(pair);
    };
    is_enclosed_.resize(shells_.size());
    for (const Enclosure::Pair& pair : enclosure_.pairs()) {
      if (is_host(pair) && pair.is_wholly_within) is_enclosed_[pair.inner] = true;
    }
    for (const Enclosure::Pair& pair : enclosure_.pairs()) {
      if (!is_host(pair) || (is_enclosed_[pair.inner] && !pair.is_wholly_within)) continue;
      families_.unite(pair.inner, pair.outer);
      hosts_[pair.inner].insert(repeats_.find(pair.outer));
    }
    for (int index = 0; index < loose_; ++index) {
      if (!roles_[index].is_cavity || roles_[index].is_repeat) continue;
      cavities_[index] = is_enclosed_[index] ? 1 : 2;
      if (!is_enclosed_[index] && depths_[index] == 1) families_.unite(index, loose_);
    }
  }

  /// Whether the bounds of each of the shells reach beyond those of every other.
  [[nodiscard]] bool are_staggered(const std::set<int>& indices) const {
    return std::ranges::none_of(indices, [&](int inner) {
      return std::ranges::any_of(
          indices, [&](int outer) { return outer != inner && holds(shells_[outer].bounds, shells_[inner].bounds); });
    });
  }

  /// A cavity hollows all its hosts. But where staggered hosts have as many cavities at about one place, they are
  /// hollow bodies that overlap, and each has its own.
  void weigh_cavities() {
    std::vector<int> kept(shells_.size());  // of each set of repeats
    std::map<std::set<int>, std::vector<int>> cavities_of_hosts;
    for (int index = 0; index < loose_; ++index) {
      if (roles_[index].is_repeat) continue;
      ++kept[repeats_.find(index)];
      if (!hosts_[index].empty()) cavities_of_hosts[hosts_[index]].push_back(index);
    }
    for (const auto& [hosts, cavities] : cavities_of_hosts) {
      int bodies = 0;
      for (const int host : hosts) bodies += kept[host];
      if (bodies < 2) continue;
      const bool may_have_own = hosts.size() > 1 && are_staggered(hosts);
      for (const int cavity : cavities) {
        const Eigen::AlignedBox3d& own = shells_[cavity].bounds;
        const auto is_twin = [&](int other) {
          return own.contains(shells_[other].bounds.center()) && shells_[other].bounds.contains(own.center());
        };
        const bool hollows_one =
            may_have_own && is_enclosed_[cavity] && std::ranges::count_if(cavities, is_twin) >= bodies;
        roles_[cavity].weight = hollows_one ? 1 : bodies;
      }
    }
  }

  /// For each family. Those that cannot be negative take layer 0, and each other the first in which it meets none.
  [[nodiscard]] std::vector<int> choose_layers() {
    std::vector<int> cavities(cavities_.size());
    std::vector<Eigen::AlignedBox3d> bounds(cavities_.size());
    for (int index = 0; index <= loose_; ++index) {
      cavities[families_.find(index)] += cavities_[index];
      if (index < loose_) bounds[families_.find(index)].extend(shells_[index].bounds);
    }
    const Eigen::Vector3d endless = Eigen::Vector3d::Constant(INFINITY);
    if (cavities_[loose_] > 0) bounds[families_.find(loose_)] = {-endless, endless};

    std::vector<int> layers(cavities.size());
    std::vector<std::vector<Eigen::AlignedBox3d>> taken;  // from layer 1 on
    for (std::size_t family = 0; family < layers.size(); ++family) {
      if (cavities[family] < 2) continue;
      const auto meets = [&](const Eigen::AlignedBox3d& other) { return other.intersects(bounds[family]); };
      auto layer = std::ranges::find_if(taken, [&](const auto& others) { return std::ranges::none_of(others, meets); });
      if (layer == taken.end()) layer = taken.emplace(taken.end());
      layer->push_back(bounds[family]);
      layers[family] = 1 + static_cast<int>(layer - taken.begin());
    }
    return layers;
  }

  const std::vector<Shell>& shells_;
  Enclosure enclosure_;
  int loose_;  // the loose pieces count as one more shell
  std::vector<Nesting::Role> roles_;
  std::vector<int> depths_;
  DisjointSets repeats_;
  std::vector<std::set<int>> hosts_;  // of each cavity, with one for each set of repeats
  std::vector<bool> is_enclosed_;     // by a single host
  DisjointSets families_;
  std::vector<int> cavities_;  // how many each shell counts as
};

}  // namespace

Nesting find_nesting(Context& context, const Shells& shells, const Pieces& pieces, const LoosePieces& loose) {
  const auto faces_like_first = [&](const Shell& shell) { return shell.faces_out == shells.list[0].faces_out; };
  const bool are_all_bodies =
      loose.as_given.empty() ? std::ranges::all_of(shells.list, faces_like_first) : shells.list.empty();
  if (are_all_bodies) return {std::vector<Nesting::Role>(shells.list.size())};
  return Nester(context, shells, pieces, loose).result();
}

}  // namespace lacuna::detail::meshes
