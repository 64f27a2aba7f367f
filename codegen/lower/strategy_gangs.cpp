// Chooses the widths of the gangs of a `parallel_for` on the CPU, and whether its rows get an unchecked interior.
//
// A gang that is wider than a register keeps several independent chains of operations under way. That pays where the
// body is short or waits for its own results, and costs spills where it is long.
#include "codegen/analysis/census.hpp"
#include "codegen/lower/strategy.hpp"

namespace lacuna::detail::passes {
namespace {

/// Whether every write to the array is a store to one element that belongs to the iteration.
bool has_own_stores(const MemoryAccess& access, const LoopAccesses& loop) {
  return access.op() == Op::store && loop.every(access.resource(), [&](const MemoryAccess& other) {
    return !other.writes() ||
           (other.op() == Op::store && other.subscripts == access.subscripts && loop.are_pinned(access, other));
  });
}

/// A processor combines the writes of only a few streams at once. Gangs that are aligned to them overlap at the ends of
/// a row, and a line that is written in both ways is very slow. So this suits only loops with one axis.
std::vector<const MemoryAccess*> find_streamed_stores(const LoopAccesses& loop) {
  constexpr std::size_t most_streams = 2;
  std::vector<const MemoryAccess*> stores;
  for (const MemoryAccess& access : loop.all()) {
    if (!access.writes()) continue;
    const ResourceType& type = loop.signature()[access.resource()];
    if (!loop.offset_in_box(access) || type.stride != size_of(type.element.scalar) ||
        type.element.scalar == ScalarType::boolean)
      return {};
    stores.push_back(&access);
  }
  return stores.size() <= most_streams ? stores : std::vector<const MemoryAccess*>{};
}

/// Accesses at computed indices hide the streams of a loop from the processor's own prefetcher, and a gang of them is
/// too long for it to reach the next gang's indices early. Each array is prefetched for its foremost load.
void choose_prefetches(Strategy& strategy, const LoopAccesses& loop) {
  std::map<int, const MemoryAccess*> leaders;
  for (const MemoryAccess& access : loop.all()) {
    if (access.op() != Op::load || !loop.signature()[access.resource()].is_array() || !loop.offset_in_box(access))
      continue;
    const MemoryAccess*& leader = leaders[access.resource()];
    if (leader == nullptr || *loop.offset_in_box(*leader) < *loop.offset_in_box(access)) leader = &access;
  }
  for (const auto& [array, leader] : leaders) strategy.accesses.at(leader->instruction).prefetches = true;
}

bool has_one_axis(const LoopAccesses& loop) { return loop.loop().regions[0].arguments.size() == 1; }

/// Narrow numbers need more lanes to fill a register, and an inner loop to hide its latency. Short rows would waste
/// them. A load that overlaps a recent store waits for it, once for each gang.
int interior_lanes(const Census& census, const LoopAccesses& loop, int lanes, const Target& target) {
  constexpr int short_body = 64;
  if (census.instructions > short_body || census.rows < std::ssize(loop.all())) return lanes;
  if (census.widest_element == 1 && census.is_repeatable && !census.has_loops) return 4 * target.register_lanes;
  if (census.widest_element <= 2 || census.loads_behind_stores) return 32;
  if (census.has_loops) return std::max(lanes, census.has_doubles ? 16 : 32);
  return std::max(lanes, census.has_doubles || !has_one_axis(loop) ? 8 : 16);
}

/// A second version of the body doubles the time to compile. It pays where checks and masks are much of the work.
bool gains_from_interior(const Census& census, const InteriorStrategy& interior) {
  constexpr int instructions_for_any_body = 100;
  constexpr int instructions_for_each_gain = 25;
  constexpr int most_instructions = 2000;
  const int affordable = instructions_for_any_body + (census.pieces + census.accesses) * instructions_for_each_gain *
                                                         (interior.border_lanes == 1 ? 2 : 1);
  return census.instructions <= std::min(affordable, most_instructions);
}

/// Lanes would spend longer gathering, and waiting for each other, than they save on arithmetic.
bool is_mostly_ragged_gathers(const Census& census) {
  constexpr int work_for_each_gather = 4;
  constexpr int assumed_trips = 8;
  return census.work_in_ragged_loops < work_for_each_gather * census.gathers_in_ragged_loops &&
         assumed_trips * census.work_in_ragged_loops > census.instructions;
}

/// A long formula waits for one result after another. A still larger body has work enough to overlap, and its registers
/// spill, which is slow to compile.
bool is_long_formula(const Census& census, const LoopAccesses& loop) {
  constexpr int most_instructions = 8000;
  return census.has_formulas && !census.has_loops && census.has_only_arrays && has_one_axis(loop) &&
         census.instructions <= most_instructions;
}

void choose_interior(Strategy& strategy, const LoopAccesses& loop, const Census& census, const Target& target,
                     bool may_change_width) {
  InteriorStrategy interior{may_change_width ? interior_lanes(census, loop, strategy.lanes, target) : strategy.lanes,
                            strategy.lanes};
  interior.overlaps = census.is_repeatable && census.has_only_arrays && !census.shows_gangs;
  if (census.pieces == 0 && !census.may_skip_accesses) {
    RowMotion of_all_rows(loop.function(), loop.loop(), RowMotion::Rows::all, RowMotion::Pieces::ignored);
    if (Census(loop, of_all_rows).provable_accesses == census.provable_accesses)
      interior.motion_of_all_rows.emplace(std::move(of_all_rows));
  }
  // One lane compiles sooner and gathers nothing. That suits the few cells at the borders of a light stencil, or at the
  // very end of a loop with one axis.
  constexpr int longest_scalar_border = 100;
  const bool is_light_stencil =
      interior.overlaps && !census.has_loops && !census.has_formulas && census.instructions <= longest_scalar_border;
  const bool has_one_end = has_one_axis(loop) && interior.motion_of_all_rows;
  // With no pieces, only rows that are shorter than a gang are left, and wide registers have cheap masks for those.
  const bool has_masked_rows = target.register_lanes > simd_lanes && census.pieces == 0;
  if (may_change_width && ((is_light_stencil && !has_masked_rows) || has_one_end)) interior.border_lanes = 1;
  if (!gains_from_interior(census, interior)) {
    strategy.reasons.emplace_back("no unchecked interior, since the body is long");
    return;
  }
  if (is_light_stencil && has_one_end && census.rows == census.accesses) interior.streamed = find_streamed_stores(loop);
  strategy.interior.emplace(std::move(interior));
  for (const MemoryAccess& access : loop.all()) {
    if (loop.signature()[access.resource()].is_array())
      strategy.accesses.at(access.instruction).writes_whole_rows = has_own_stores(access, loop);
  }
}

}  // namespace

void choose_gangs(Strategy& strategy, const LoopAccesses& loop, const Target& target) {
  using enum RowMotion::Rows;
  using enum RowMotion::Pieces;
  // Measuring more than this would take longer than the row.
  constexpr int most_pieces = 96;
  if (Census(loop, strategy.motion.emplace(loop.function(), loop.loop(), one, followed)).pieces > most_pieces)
    strategy.motion.emplace(loop.function(), loop.loop(), one, ignored);
  const Census census(loop, *strategy.motion);
  const bool may_change_width = !census.shows_gangs && !(target.deterministic && strategy.order_matters);

  if (may_change_width && !census.has_float_sums && is_mostly_ragged_gathers(census)) {
    strategy.lanes = 1;
    strategy.reasons.emplace_back("one lane, since the inner loops differ in length and mostly load");
    strategy.interior.emplace(InteriorStrategy{1, 1});
    return;
  }
  if (census.provable_accesses < census.accesses) choose_prefetches(strategy, loop);
  if (is_long_formula(census, loop)) strategy.lanes = strategy.sum_lanes = 2 * target.lanes;
  if (may_change_width && census.has_only_arrays && !census.has_doubles)
    strategy.lanes = std::max(strategy.lanes, target.register_lanes);
  if (census.provable_accesses + census.pieces > 0) choose_interior(strategy, loop, census, target, may_change_width);
}

}  // namespace lacuna::detail::passes
