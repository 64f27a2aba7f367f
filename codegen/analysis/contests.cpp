#include "codegen/analysis/contests.hpp"

#include "codegen/analysis/conditions.hpp"
#include "codegen/analysis/races.hpp"

namespace lacuna::detail::passes {
namespace {

/// Whether two resources are members of the same elements.
bool share_elements(const Signature& signature, int a, int b) {
  if (!signature[a].is_in_tree()) return signature[a].first_of_array == signature[b].first_of_array;
  const Structure& structure = signature.structure(a);
  return signature[a].tree == signature[b].tree && (a == b || signature.field(a).members != 1) &&
         structure.whole_of(signature[a].field) == structure.whole_of(signature[b].field);
}

std::set<int> members_of(const Contest::Entry& entry) {
  std::set<int> members;
  for (const MemoryAccess* store : entry) members.insert(store->resource());
  return members;
}

/// One for each array or field that the loop stores to, whether or not its iterations can meet.
std::vector<Contest> gather_stores(const LoopAccesses& loop, const Conditions& conditions) {
  std::vector<Contest> all;
  for (const MemoryAccess& store : loop.all()) {
    if (store.op() != Op::store || store.instruction->attributes.is_exclusive) continue;
    auto contest = std::ranges::find_if(
        all, [&](const Contest& known) { return share_elements(loop.signature(), known.resource, store.resource()); });
    if (contest == all.end()) contest = all.insert(contest, {store.resource(), {}});
    auto entry = std::ranges::find_if(contest->entries, [&](const Contest::Entry& known) {
      return conditions.region_of(*known[0]) == conditions.region_of(store) &&
             std::ranges::equal(known[0]->index(), store.index());
    });
    if (entry == contest->entries.end()) entry = contest->entries.emplace(entry);
    entry->push_back(&store);
  }
  return all;
}

/// A winner must store all that the losers would have. So entries with different members compete member by member.
std::vector<Contest> with_like_entries(const Contest& contest) {
  const auto is_like_the_first = [&](const auto& entry) { return members_of(entry) == members_of(contest.entries[0]); };
  if (std::ranges::all_of(contest.entries, is_like_the_first)) return {contest};
  std::vector<Contest> by_member;
  for (const Contest::Entry& entry : contest.entries) {
    for (const MemoryAccess* store : entry) {
      auto own = std::ranges::find(by_member, store->resource(), &Contest::resource);
      if (own == by_member.end()) own = by_member.insert(own, {store->resource(), {}});
      own->entries.push_back({store});
    }
  }
  return by_member;
}

/// Whether different values of more than one number are stored.
bool has_numbers_to_mix(const LoopAccesses& loop, const Contest& contest) {
  std::map<int, std::span<const ir::Value>> first_values;  // by member
  std::size_t numbers = 0;
  bool values_differ = false;
  for (const Contest::Entry& entry : contest.entries) {
    for (const MemoryAccess* store : entry) {
      const auto values = std::span(store->instruction->operands).subspan(store->subscripts.size());
      const auto [first, is_new] = first_values.try_emplace(store->resource(), values);
      if (is_new) numbers += values.size();
      values_differ |= !std::ranges::equal(values, first->second) ||
                       !std::ranges::all_of(values, [&](ir::Value each) { return loop.indices().is_invariant(each); });
    }
  }
  return numbers > 1 && values_differ;
}

/// Whether the index has a number that no other iteration is given: a new place in a list, or the count of one counter.
bool has_ticket(const LoopAccesses& loop, const MemoryAccess& store) {
  return std::ranges::any_of(store.index(), [&](ir::Value coordinate) {
    const ir::Instruction* const ticket = loop.indices().definition(coordinate);
    if (ticket == nullptr || loop.indices().is_invariant(coordinate) || !ir::takes_turns(ticket->op)) return false;
    const MemoryAccess& draw = loop.of(*ticket);
    if (ticket->op == Op::claim)
      return std::ranges::equal(draw.index().first(draw.index().size() - 1),
                                store.index().first(store.index().size() - 1));
    const auto counts_up = [&](const MemoryAccess& use) {
      return use.op() == Op::fetch && use.instruction->attributes.combiner == Op::add &&
             loop.indices().form_of(use.instruction->operands.back()).constant() > 0;
    };
    return draw.is_invariant() && loop.every(draw.resource(), counts_up);
  });
}

bool may_tear(const LoopAccesses& loop, const Conditions& conditions, const Contest& contest) {
  // An iteration that also loads the element cannot share it without a fault.
  const auto is_loaded_too = [&](const MemoryAccess* store) {
    return std::ranges::any_of(loop.all(), [&](const MemoryAccess& load) {
      return load.op() == Op::load && load.resource() == store->resource() &&
             std::ranges::equal(load.index(), store->index()) && conditions.runs_whenever(load, *store);
    });
  };
  const auto may_meet_another = [&](const Contest::Entry& entry) {
    return std::ranges::none_of(entry, is_loaded_too) &&
           std::ranges::any_of(contest.entries, [&](const Contest::Entry& other) {
             const MemoryAccess& rival = **std::ranges::find(other, entry[0]->resource(), &MemoryAccess::resource);
             return !loop.meet_only_within_an_iteration(*entry[0], rival) && !conditions.keep_apart(*entry[0], rival);
           });
  };
  if (contest.entries.size() == 1 && has_ticket(loop, *contest.entries[0][0])) return false;
  return has_numbers_to_mix(loop, contest) && std::ranges::any_of(contest.entries, may_meet_another);
}

}  // namespace

std::vector<Contest> find_contests(const LoopAccesses& loop) {
  const Conditions conditions(loop);
  std::vector<Contest> contests;
  for (const Contest& stores : gather_stores(loop, conditions)) {
    for (Contest& contest : with_like_entries(stores)) {
      if (may_tear(loop, conditions, contest)) contests.push_back(std::move(contest));
    }
  }
  return contests;
}

bool has_rival_stores(const LoopAccesses& loop) {
  const Conditions conditions(loop);
  const auto is_store = [](const MemoryAccess& access) { return kind_of(*access.instruction).first == Op::store; };
  const auto values_of = [](const MemoryAccess& store) {
    return std::span(store.instruction->operands).subspan(store.subscripts.size());
  };
  const auto is_invariant = [&](ir::Value value) { return loop.indices().is_invariant(value); };
  const auto are_rivals = [&](const MemoryAccess& a, const MemoryAccess& b) {
    if (!is_store(a) || !is_store(b) || a.resource() != b.resource() || (&a == &b && has_ticket(loop, a))) return false;
    const bool agree =
        std::ranges::equal(values_of(a), values_of(b)) && std::ranges::all_of(values_of(a), is_invariant);
    return !agree && !loop.meet_only_within_an_iteration(a, b) && !conditions.keep_apart(a, b);
  };
  return std::ranges::any_of(loop.all(), [&](const MemoryAccess& a) {
    return std::ranges::any_of(loop.all(), [&](const MemoryAccess& b) { return are_rivals(a, b); });
  });
}

}  // namespace lacuna::detail::passes
