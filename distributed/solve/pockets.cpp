// Each rank first finds the components of its own unknowns. Then all ranks join those that have no anchor and that
// touch another rank's. These are usually a few for each rank.
#include "distributed/solve/pockets.hpp"

#include "core/disjoint_sets.hpp"

namespace lacuna::detail::distributed {
namespace {

/// Of a component: the global number of its first row, or `anchored`.
using Label = std::int64_t;
constexpr Label anchored = -1;

std::vector<Label> label_own_rows(const RowRange& rows, std::span<const std::pair<int, int>> couplings,
                                  const std::vector<bool>& is_anchored) {
  // Member 0 is the anchor, and the rows follow it.
  DisjointSets sets(rows.count + 1);
  for (int row = 0; row < rows.count; ++row) {
    if (is_anchored[row]) sets.unite(0, row + 1);
  }
  for (const auto& [row, link] : couplings) {
    if (link < rows.count) sets.unite(row + 1, link + 1);
  }
  std::vector<Label> labels(rows.count);
  for (int row = 0; row < rows.count; ++row) {
    const int root = sets.find(row + 1);
    labels[row] = root == 0 ? anchored : rows.first + root - 1;
  }
  return labels;
}

/// Gives each label of these pairs its pocket, or -1, and counts the pockets.
std::map<Label, int> join_across_ranks(std::span<const Packet> packets, int& pockets) {
  std::map<Label, int> members{{anchored, 0}};
  const auto member_of = [&](Label label) { return members.try_emplace(label, members.size()).first->second; };
  std::vector<int> pairs;
  for (const Packet& packet : packets)
    std::ranges::transform(values_of<Label>(packet), std::back_inserter(pairs), member_of);
  DisjointSets sets(members.size());
  for (std::size_t n = 0; n < pairs.size(); n += 2) sets.unite(pairs[n], pairs[n + 1]);
  std::vector<int> pocket_of(members.size(), -1);
  for (int member = 1; member < std::ssize(pocket_of); ++member) {
    const int root = sets.find(member);
    pocket_of[member] = root == member ? pockets++ : pocket_of[root];
  }
  for (auto& entry : members) entry.second = pocket_of[entry.second];
  return members;
}

}  // namespace

RowGroups find_pockets(Communicator& ranks, const RowRange& rows, const Links& links,
                       std::span<const std::pair<int, int>> couplings, const std::vector<bool>& is_anchored) {
  std::vector<Label> labels;
  on_each_rank(ranks, [&] { labels = label_own_rows(rows, couplings, is_anchored); });
  links.extend(ranks, labels);

  Packet contacts;
  on_each_rank(ranks, [&] {
    std::set<std::array<Label, 2>> pairs;
    for (const auto& [row, link] : couplings) {
      if (link >= rows.count && labels[row] != anchored) pairs.insert({labels[row], labels[link]});
    }
    for (const std::array<Label, 2>& pair : pairs) append(contacts, pair);
  });
  const std::vector<Packet> all_contacts = ranks.gather(contacts);

  RowGroups groups;
  on_each_rank(ranks, [&] {
    std::map<Label, int> pocket_of = join_across_ranks(all_contacts, groups.shared);
    groups.count = groups.shared;
    for (const Label label : std::span(labels).first(rows.count)) {
      const auto [entry, is_new] = pocket_of.try_emplace(label, groups.count);
      groups.count += is_new ? 1 : 0;
      groups.of_row.push_back(entry->second);
    }
  });
  return groups;
}

}  // namespace lacuna::detail::distributed
