#include "codegen/passes/race_stamps.hpp"

#include <functional>

namespace lacuna::detail::passes {

using namespace ir;

namespace {

/// The parts of a stamp, from its lowest bit: a bit for each kind of access that was made, whether several iterations
/// came, the first of those, and the loop.
namespace stamp {
constexpr std::int64_t is_shared = 1 << Stamper::kind_count;
constexpr int owner_shift = Stamper::kind_count + 1;
constexpr int loop_shift = 64 - RaceNotes::loop_bits;
static_assert(loop_shift - owner_shift == 32);
}  // namespace stamp

Expression are_of_one_loop(Expression a, Expression b) {
  return (a >> stamp::loop_shift).equals(b >> stamp::loop_shift);
}

}  // namespace

Values index_of_note(Builder& builder, const ResourceType& notes, Values index) {
  if (!notes.is_in_tree()) return index;
  for (Value& coordinate : index) coordinate = builder.cast(Type::i32, builder.cast(Type::u32, coordinate));
  return index;
}

Values deciding_cell(Builder& builder, const Signature& signature, int used, Values cell, int asked) {
  const Structure& structure = signature.structure(asked);
  const NodeInfo& decider = structure.nodes[structure.decider_of(signature[asked].node)];
  const NodeInfo& from = signature.node(used);
  const NodeInfo& to = signature.node(asked);
  for (int axis = 0; axis < structure.axes; ++axis) {
    const Expression local = Expression(builder, cell[axis]).as(Type::i64) - from.origin[axis];
    const int ratio = from.size[axis] / decider.size[axis];
    const Expression coarse = (local < 0).select(local - (ratio - 1), local).apply(Op::divide, ratio);
    cell[axis] = (coarse * (to.size[axis] / decider.size[axis]) + to.origin[axis]).as(Type::i32);
  }
  return cell;
}

Stamper::Stamper(Builder& builder, const Signature& signature, int loop, const Values& coordinates)
    : builder_(builder), signature_(signature), loop_(loop), coordinates_(coordinates) {}

/// An iteration's name has 32 bits, which differ for all the iterations of a loop over one axis, and for all but the
/// rarest pair otherwise.
Expression Stamper::own_stamp(RaceNotes::Stamps stamps) {
  constexpr std::int64_t odd_multiplier = 0x9e37'79b1;
  Expression name(builder_, builder_.constant(Type::u32, 0));
  for (const Value coordinate : coordinates_) name = name * odd_multiplier + builder_.cast(Type::u32, coordinate);
  const Expression first_loop(builder_, builder_.pure(Op::parameter, Type::u32, {}, {.immediate = stamps.first_loop}));
  return ((first_loop + loop_).as(Type::u64) << stamp::loop_shift) | (name.as(Type::u64) << stamp::owner_shift);
}

/// Outside an array this and `swap` both give 0.
Expression Stamper::load(RaceNotes::Stamps stamps, const Values& index, bool is_claim) {
  const Values place = index_of_note(builder_, signature_[stamps.resource], index);
  return {builder_,
          builder_.add({Op::load, place, {.resource = stamps.resource, .passive = true, .is_idempotent = is_claim}},
                       std::array{Type::u64})[0]};
}

/// Gives what was there.
Expression Stamper::swap(RaceNotes::Stamps stamps, const Values& index, Value old, Value wanted, bool is_claim) {
  const ResourceType& notes = signature_[stamps.resource];
  Instruction fetch{
      Op::fetch,
      joined(index_of_note(builder_, notes, index), Values{wanted, old}),
      {.resource = stamps.resource, .combiner = Op::equal, .passive = !notes.is_in_tree(), .is_idempotent = is_claim}};
  return {builder_, builder_.add(std::move(fetch), std::array{Type::u64})[0]};
}

Expression Stamper::update(RaceNotes::Stamps stamps, const Values& index, std::int64_t kinds) {
  const Expression own = own_stamp(stamps) | kinds;
  const auto merged_with = [&](Expression old) {
    const Expression is_same_owner = (old >> stamp::owner_shift).equals(own >> stamp::owner_shift);
    const Expression both = old | kinds;
    return are_of_one_loop(old, own).select(is_same_owner.select(both, both | stamp::is_shared), own);
  };
  const auto try_to_swap = [&](const Values& guess) {
    const Expression old(builder_, guess[0]);
    const Expression wanted = merged_with(old);
    const auto attempt = [&] { return Values{swap(stamps, index, old, wanted)}; };
    const Expression seen(builder_, builder_.if_(!wanted.equals(old), attempt, [&] { return guess; })[0]);
    return Values{seen, !seen.equals(old)};
  };
  const Value last_seen = builder_.while_({load(stamps, index)}, try_to_swap, std::identity())[0];
  const Expression now = merged_with({builder_, last_seen});
  const Expression has_one_kind = (now & all_kinds & (now - 1)).equals(0);
  return (now & stamp::is_shared).equals(0) | has_one_kind;
}

Expression Stamper::has_any(RaceNotes::Stamps stamps, const Values& index, std::int64_t kinds) {
  const Expression seen = load(stamps, index);
  return are_of_one_loop(seen, own_stamp(stamps)) & !(seen & kinds).equals(0);
}

/// A stamp of this loop never changes again, so one swap decides.
Expression Stamper::claim(RaceNotes::Stamps stamps, const Values& index) {
  const Expression own = own_stamp(stamps);
  const Expression old = load(stamps, index, /*is_claim=*/true);
  const auto attempt = [&] {
    const Expression seen = swap(stamps, index, old, own, /*is_claim=*/true);
    return Values{seen.equals(old)};
  };
  return {builder_, builder_.if_(are_of_one_loop(old, own), [&] { return Values{old.equals(own)}; }, attempt)[0]};
}

}  // namespace lacuna::detail::passes
