// Chooses the widths of the gangs of a `parallel_for` on the CPU, and whether its rows get an unchecked interior.
//
// A gang that is wider than a register keeps several independent chains of operations under way. That pays where the
// body is short or waits for its own results, and costs spills where it is long.
#include <set>

#include "codegen/lower/strategy.hpp"

namespace lacuna::detail::passes {
namespace {

/// What the choices below want to know of a loop's body.
struct Census {
  Census(const LoopAccesses& loop, const RowMotion& motion);

  int instructions = 0;
  int pieces = 0;
  int accesses = 0;
  int provable_accesses = 0;
  int rows = 0;            ///< the provable accesses that move one element from cell to cell, or not at all
  int widest_element = 0;  ///< the bytes of a number in memory
  int gathers_in_ragged_loops = 0;
  int work_in_ragged_loops = 0;  ///< a loop is ragged if data decides its length
  bool has_doubles = false;
  bool has_formulas = false;
  bool has_loops = false;
  bool has_only_arrays = true;
  bool has_float_sums = false;
  bool shows_gangs = false;  ///< the order of a log or of a sum's terms would change with the width of a gang
  bool is_repeatable = true;
  bool may_skip_accesses = false;  ///< a provable index may be out of range with no fault

 private:
  void count(const ir::Region& region, bool is_in_loop, bool is_in_ragged_loop);
  void count_access(const MemoryAccess& access);
  [[nodiscard]] bool is_provable(const ir::Instruction& access) const {
    if (!ir::is_access(access.op) || !loop_.signature()[access.attributes.resource].is_array()) return false;
    return motion_.are_known(loop_.of(access).index());
  }

  const LoopAccesses& loop_;
  const RowMotion& motion_;
  std::set<std::int64_t> sums_;
};

Census::Census(const LoopAccesses& loop, const RowMotion& motion) : loop_(loop), motion_(motion) {
  count(loop.loop().regions[0], false, false);
  for (const MemoryAccess& access : loop.all()) count_access(access);
}

void Census::count(const ir::Region& region, bool is_in_loop, bool is_in_ragged_loop) {
  for (const ir::Instruction& each : region.body) {
    ++instructions;
    pieces += motion_.has_pieces(each) ? 1 : 0;
    if (is_in_ragged_loop && each.op == Op::load) ++gathers_in_ragged_loops;
    if (is_in_ragged_loop)
      work_in_ragged_loops += ir::is_transcendental(each.op) || each.op == Op::sqrt || each.op == Op::divide ? 8 : 1;
    has_formulas |= ir::is_transcendental(each.op);
    has_loops |= ir::is_loop(each.op);
    has_doubles |= !each.results.empty() && size_of(loop_.function().type(each.result())) == 8;
    shows_gangs |= each.op == Op::append || each.op == Op::print || each.op == Op::deactivate || each.op == Op::claim;
    if (each.op == Op::reduce && each.attributes.combiner == Op::add &&
        is_float(loop_.function().type(each.operands[0]))) {
      has_float_sums = true;
      shows_gangs |= is_in_loop || !sums_.insert(each.attributes.immediate).second;
    }
    is_repeatable &= ir::info(each.op).effect != ir::Effect::writes || each.op == Op::store || each.op == Op::check;
    if (each.op == Op::if_)
      may_skip_accesses |= ir::any_instruction(each, [&](const ir::Instruction& inner) { return is_provable(inner); });
    const bool is_ragged = each.op == Op::for_ && !motion_.are_known(std::span(each.operands).first(2));
    for (const ir::Region& inner : each.regions)
      count(inner, is_in_loop || ir::is_loop(each.op), is_in_ragged_loop || is_ragged);
  }
}

void Census::count_access(const MemoryAccess& access) {
  const ResourceType& resource = loop_.signature()[access.resource()];
  ++accesses;
  has_only_arrays &= resource.is_array();
  widest_element = std::max(widest_element, size_of(resource.element.scalar));
  is_repeatable &= access.writes() || loop_.is_read_only(access.resource());
  if (!is_provable(*access.instruction)) return;
  may_skip_accesses |= access.instruction->attributes.passive;
  ++provable_accesses;
  const auto slope = [&](ir::Value coordinate) { return motion_.of(coordinate)->slope; };
  const auto moving = std::ranges::count_if(access.index(), slope);
  rows += moving == 0 || (moving == 1 && slope(access.index().back()) == 1 && resource.element.components == 1) ? 1 : 0;
}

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

int interior_lanes(const Census& census, const LoopAccesses& loop, int lanes) {
  constexpr int short_body = 48;
  if (census.instructions > short_body || census.rows < std::ssize(loop.all())) return lanes;
  if (census.widest_element <= 2) return 32;
  if (census.has_loops) return std::max(lanes, census.has_doubles ? 16 : 32);
  return std::max(lanes, census.has_doubles || loop.loop().operands.size() > 2 ? 8 : 16);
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

}  // namespace

void choose_gangs(Strategy& strategy, const LoopAccesses& loop, const Target& target) {
  using enum RowMotion::Rows;
  using enum RowMotion::Pieces;
  // Measuring more than this would take longer than the row.
  constexpr int most_pieces = 32;
  if (Census(loop, strategy.motion.emplace(loop.function(), loop.loop(), one, followed)).pieces > most_pieces)
    strategy.motion.emplace(loop.function(), loop.loop(), one, ignored);
  const Census census(loop, *strategy.motion);
  const bool may_change_width = !census.shows_gangs && !(target.deterministic && strategy.order_matters);

  // Lanes would spend longer gathering and waiting for each other than they save on arithmetic.
  constexpr int work_for_each_gather = 4;
  if (census.gathers_in_ragged_loops > 0 &&
      census.work_in_ragged_loops < work_for_each_gather * census.gathers_in_ragged_loops && may_change_width &&
      !census.has_float_sums && 2 * census.work_in_ragged_loops * 4 > census.instructions) {
    strategy.lanes = 1;
    strategy.reasons.emplace_back("one lane, since the inner loops differ in length and mostly load");
    return;
  }

  // A larger body has work enough to overlap, and its registers spill, which is slow to compile.
  constexpr int most_instructions_of_formulas = 8000;
  const bool is_formula =
      census.has_formulas && !census.has_loops && census.has_only_arrays && loop.loop().operands.size() == 2;
  if (is_formula && census.instructions <= most_instructions_of_formulas)
    strategy.lanes = strategy.sum_lanes = 2 * target.lanes;
  if (may_change_width && census.has_only_arrays && !census.has_doubles)
    strategy.lanes = std::max(strategy.lanes, target.register_lanes);

  if (census.provable_accesses + census.pieces == 0) return;
  InteriorStrategy interior{may_change_width ? interior_lanes(census, loop, strategy.lanes) : strategy.lanes,
                            strategy.lanes};
  interior.overlaps = census.is_repeatable && census.has_only_arrays && !census.shows_gangs;
  if (census.pieces == 0 && !census.may_skip_accesses) {
    RowMotion of_all_rows(loop.function(), loop.loop(), all, ignored);
    if (Census(loop, of_all_rows).provable_accesses == census.provable_accesses)
      interior.motion_of_all_rows.emplace(std::move(of_all_rows));
  }
  // One lane compiles sooner and gathers nothing. That suits the few cells at the borders of a light stencil, or at the
  // very end of a loop with one axis.
  constexpr int longest_scalar_border = 100;
  const bool is_light = !census.has_loops && !census.has_formulas && census.instructions <= longest_scalar_border;
  const bool has_one_end = loop.loop().operands.size() == 2 && census.pieces == 0;
  if (may_change_width && ((interior.overlaps && is_light) || (has_one_end && interior.motion_of_all_rows)))
    interior.border_lanes = 1;
  if (!gains_from_interior(census, interior))
    return (void)strategy.reasons.emplace_back("no unchecked interior, since the body is long");
  if (interior.overlaps && is_light && has_one_end && census.rows == census.accesses)
    interior.streamed = find_streamed_stores(loop);
  strategy.interior.emplace(std::move(interior));
  for (const MemoryAccess& access : loop.all()) {
    if (loop.signature()[access.resource()].is_array())
      strategy.accesses.at(access.instruction).writes_whole_rows = has_own_stores(access, loop);
  }
}

}  // namespace lacuna::detail::passes
