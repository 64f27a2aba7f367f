// Reads and writes at an address of its own for each lane. Gather instructions are no faster than one load a lane on
// many processors, and far slower on some, and they move only one number of each element.
#include <llvm/Analysis/VectorUtils.h>

#include "codegen/llvm/emitter.hpp"
#include "runtime/values/evaluate.hpp"

namespace lacuna::detail {
namespace {

/// A boolean takes a byte in memory.
Type stored_type(Type type) { return type == Type::boolean ? Type::u8 : type; }

/// The operands of an `accumulate`.
enum AccumulateOperand { target_operand, condition_operand, lane_operand, first_term_operand };

}  // namespace

/// Loading the lanes back from memory is faster than extracting them, so the loads are volatile to keep them loads.
/// Lanes that are loaded at once serve all the accesses with the same `key`. The others hold until the next call.
Emitter::OfLane Emitter::lanes_of(llvm::function_ref<Llvm()> make_vector, const LanesKey& key, LoadLanes when) {
  if (const auto known = known_lanes_.find(key); known != known_lanes_.end() && key.first)
    return [lanes = known->second](int lane) { return lanes[lane]; };
  if (spill_slot_ == nullptr)
    spill_slot_ = local(llvm::PoisonValue::get(llvm::FixedVectorType::get(b_.getInt64Ty(), most_lanes_)));
  const Llvm vector = make_vector();
  b_.CreateAlignedStore(vector, spill_slot_, spill_slot_->getAlign(), /*isVolatile=*/true);
  const auto load_lane = [this, type = vector->getType()->getScalarType()](int lane) -> Llvm {
    return b_.CreateLoad(type, b_.CreateConstGEP1_32(type, spill_slot_, lane), /*isVolatile=*/true);
  };
  if (when == LoadLanes::when_used) return load_lane;
  Llvms& lanes = known_lanes_[key] = {};
  for (int lane = 0; lane < lanes_; ++lane) lanes.push_back(load_lane(lane));
  return [lanes](int lane) { return lanes[lane]; };
}

/// Memory for the inactive lanes to read and write, so that they need no branch.
llvm::Value* Emitter::spare_memory(std::int64_t bytes) {
  llvm::ArrayType* const wanted = llvm::ArrayType::get(b_.getInt64Ty(), divide_up(bytes, 8));
  if (spare_memory_ == nullptr) spare_memory_ = local(llvm::PoisonValue::get(wanted));
  if (spare_memory_->getAllocatedType()->getArrayNumElements() < wanted->getNumElements())
    spare_memory_->setAllocatedType(wanted);
  return spare_memory_;
}

/// Where the address is one base and one varying index, only the index passes through a vector.
Emitter::OfLane Emitter::lane_addresses(const Places& places, Llvm mask, LoadLanes when) {
  if (mask == nullptr && !shape(places.address).varying) {
    return [this, address = places.address](int lane) {
      return plus_bytes(b_, scalar(address), lane * shape(address).stride);
    };
  }
  ir::Value base = places.address;
  ir::Value last_varying = base;  // what follows it are uniform steps
  llvm::SmallVector<const Instruction*> uniform_steps;
  llvm::SmallVector<const Instruction*> varying_steps;
  std::size_t steps_after_varying = 0;
  while (shape(base).varying && defined_by_[base.id] != nullptr && defined_by_[base.id]->op == Op::element) {
    const Instruction* const step = defined_by_[base.id];
    (shape(step->operands[1]).is_uniform() ? uniform_steps : varying_steps).push_back(step);
    base = step->operands[0];
    if (varying_steps.empty()) std::tie(last_varying, steps_after_varying) = std::pair(base, uniform_steps.size());
  }
  const auto take_uniform_steps = [&](Llvm address) {
    for (const Instruction* step : uniform_steps) address = element(*step, address, scalar(step->operands[1]));
    return address;
  };
  const auto spare = [&] { return spare_memory(places.offsets.back() + size_of(places.type)); };
  const bool may_zero_index =
      mask == nullptr || places.reach == ir::Reach::indexed || places.reach == ir::Reach::clustered;
  if (!shape(base).is_uniform() || varying_steps.size() != 1 || !may_zero_index) {
    if (mask != nullptr)
      return lanes_of(
          [&] { return b_.CreateSelect(mask, vector(places.address), b_.CreateVectorSplat(lanes_, spare())); }, {},
          when);
    const OfLane pointer = lanes_of([&] { return vector(last_varying); }, {last_varying, nullptr}, when);
    uniform_steps.resize(steps_after_varying);
    const Llvm bytes =
        b_.CreatePtrToInt(take_uniform_steps(llvm::Constant::getNullValue(b_.getPtrTy())), b_.getInt64Ty());
    return [this, pointer, bytes](int lane) { return b_.CreatePtrAdd(pointer(lane), bytes); };
  }

  const Instruction* const step = varying_steps[0];
  const ir::Value index = step->operands[1];
  const auto harmless_indices = [&] {
    return blend(mask, {vector(index)}, llvm::Constant::getNullValue(vector(index)->getType()))[0];
  };
  const OfLane own_index = lanes_of(harmless_indices, {index, mask}, when);
  if (mask == nullptr && when == LoadLanes::at_once) {  // so that the accesses at one index share its product
    Llvms addresses;
    for (int lane = 0; lane < lanes_; ++lane)
      addresses.push_back(take_uniform_steps(element(*step, scalar(base), own_index(lane))));
    return [addresses](int lane) { return addresses[lane]; };
  }
  const Llvm first = take_uniform_steps(scalar(base));
  const Llvm start = mask == nullptr ? first : b_.CreateSelect(any(mask), first, spare());
  return [this, step, start, own_index](int lane) { return element(*step, start, own_index(lane)); };
}

/// Gives a vector for each offset, with zeros in the lanes outside the mask.
Emitter::Llvms Emitter::gather(const Places& places, Llvm mask) {
  const Type stored = stored_type(places.type);
  if (const std::optional<Llvms> numbers = mask == nullptr ? load_interleaved(places) : std::nullopt) return *numbers;
  const OfLane address_of = lane_addresses(places, mask, LoadLanes::at_once);
  // A chunk of three numbers is one load if a fourth may be read too, as it may where the next lane's come after it.
  const bool is_ascending = mask == nullptr && shape(places.address).stride >= size_of(stored);
  Llvms results(places.offsets.size());
  for (const Chunk& chunk : chunks_of(places.offsets, size_of(stored), lanes_, Gaps::allowed)) {
    Transposer transposer(b_, scalar_type(stored), lanes_, chunk.width());
    Llvms pieces;
    for (int lane = 0; lane < lanes_; ++lane) {
      const bool may_read_on = places.reach == ir::Reach::whole_row || (is_ascending && lane + 1 < lanes_);
      pieces.push_back(transposer.load_piece(plus_bytes(b_, address_of(lane), chunk.offset),
                                             may_read_on ? chunk.width() : chunk.count(), has_avx512_));
    }
    const Llvms numbers = transposer.to_numbers(pieces);
    for (int position = 0; position < chunk.count(); ++position) {
      if (chunk.members[position] < 0) continue;
      const Llvm number = cast(stored, places.type, numbers[position]);
      results[chunk.members[position]] = blend(mask, {number}, llvm::Constant::getNullValue(number->getType()))[0];
    }
  }
  return results;
}

/// For one number at `element base, index`, where each lane usually has the index of the first or the last.
Emitter::Llvms Emitter::gather_clustered(const Places& places, Llvm mask) {
  const Instruction& step = *defined_by_[places.address.id];
  if (!shape(step.operands[1]).varying) return gather(places, mask);
  const Llvm indices = vector(step.operands[1]);
  const Llvm ends[] = {b_.CreateExtractElement(indices, std::uint64_t{0}),
                       b_.CreateExtractElement(indices, lanes_ - 1)};
  const auto goes_to = [&](Llvm index) { return b_.CreateICmpEQ(indices, b_.CreateVectorSplat(lanes_, index)); };
  const Llvm is_as_first = goes_to(ends[0]);
  const auto read_ends = [&] {
    const auto read = [&](Llvm index) {
      return b_.CreateVectorSplat(lanes_, load(places.type, element(step, scalar(step.operands[0]), index), 1));
    };
    return Llvms{b_.CreateSelect(is_as_first, read(ends[0]), read(ends[1]))};
  };
  const Llvm is_as_an_end = intersect(mask, b_.CreateOr(is_as_first, goes_to(ends[1])));
  return branch(all(is_as_an_end), read_ends, [&] { return gather(places, mask); });
}

/// Lanes that share an address write it in order, so the last one's numbers stay.
void Emitter::scatter(const Places& places, std::span<const ir::Value> values, Llvm mask) {
  const Type stored = stored_type(places.type);
  if (mask == nullptr && store_interleaved(places, values)) return;
  const OfLane address_of = lane_addresses({places.type, places.address, places.offsets}, mask, for_stores());
  for (const Chunk& chunk : chunks_of(places.offsets, size_of(stored), lanes_, Gaps::forbidden)) {
    Transposer transposer(b_, scalar_type(stored), lanes_, chunk.width());
    Llvms numbers;
    for (const int member : chunk.members) numbers.push_back(cast(places.type, stored, vector(values[member])));
    numbers.resize(chunk.width(), numbers.back());
    const Llvms packs = transposer.to_packs(numbers);
    const bool is_packed = mask == nullptr && shape(places.address).stride == chunk.count() * size_of(stored);
    for (int lane = 0; lane < lanes_; ++lane) {
      const bool next_lane_mends = is_packed && lane + 1 < lanes_;
      store(plus_bytes(b_, address_of(lane), chunk.offset),
            transposer.piece_of(packs, lane, next_lane_mends ? chunk.width() : chunk.count()));
    }
  }
}

/// Stores the packs of a chunk of terms, and gives their address. Lanes outside the mask get neutral terms.
llvm::Value* Emitter::transposed_terms(const Instruction& accumulate, const Chunk& chunk, Llvm mask) {
  const auto terms = std::span(accumulate.operands).subspan(first_term_operand);
  const Type type = source_.type(terms[0]);
  const Llvm neutral = b_.CreateVectorSplat(lanes_, neutral_term(accumulate));
  Llvms numbers(chunk.width(), neutral);
  for (int position = 0; position < chunk.count(); ++position) {
    if (chunk.members[position] >= 0)
      numbers[position] = blend(mask, {vector(terms[chunk.members[position]])}, neutral)[0];
  }
  const Llvm memory = local(llvm::PoisonValue::get(llvm::ArrayType::get(neutral->getType(), chunk.width())));
  for (int index = 0; const Llvm pack : Transposer(b_, scalar_type(type), lanes_, chunk.width()).to_packs(numbers))
    store(plus_bytes(b_, memory, index++ * lanes_ * size_of(type)), pack);
  return memory;
}

/// The same, where the last of the chunk's terms is computed. A large scatter has far more terms than there are
/// registers.
llvm::Value* Emitter::transposed_early(const Instruction& accumulate, const Chunk& chunk) {
  Birth latest;
  for (const int member : chunk.members) {
    const Birth& birth = births_[accumulate.operands[first_term_operand + member].id];
    if (birth.order > latest.order) latest = birth;
  }
  const llvm::IRBuilderBase::InsertPointGuard guard(b_);
  const bool is_first = latest.previous == nullptr || llvm::isa<llvm::PHINode>(latest.previous);
  b_.SetInsertPoint(latest.block,
                    is_first ? latest.block->getFirstInsertionPt() : std::next(latest.previous->getIterator()));
  return transposed_terms(accumulate, chunk, nullptr);
}

llvm::Value* Emitter::neutral_term(const Instruction& accumulate) {
  const Type type = source_.type(accumulate.operands[first_term_operand]);
  const Op combiner = accumulate.attributes.combiner;
  return constant(type, combiner == Op::bit_or ? 0 : identity_of(combiner, type));
}

/// For lanes that all have one address, or whose numbers make up a row.
void Emitter::accumulate_together(const Instruction& accumulate, Llvm mask) {
  const auto terms = std::span(accumulate.operands).subspan(first_term_operand);
  const Places places = places_of(accumulate, terms[0]);
  const Op combiner = accumulate.attributes.combiner;
  const bool is_one_address = shape(places.address).is_uniform();
  for (std::size_t index = 0; index < terms.size(); ++index) {
    Llvm term = lanes_ == 1 ? scalar(terms[index]) : vector(terms[index]);
    if (is_one_address && lanes_ > 1)
      term = combine_lanes(combiner, places.type,
                           blend(mask, {term}, b_.CreateVectorSplat(lanes_, neutral_term(accumulate)))[0]);
    const Llvm target = plus_bytes(b_, scalar(places.address), places.offsets[index]);
    const Llvm row_mask = is_one_address ? nullptr : mask;
    store(target,
          combine(combiner, places.type, load(places.type, target, is_one_address ? 1 : lanes_, row_mask), term),
          row_mask);
  }
}

/// With Reach::whole_row, the address is in a tile, and inactive lanes have harmless ones.
void Emitter::begin_accumulate(const Instruction& instruction) {
  const ir::Value condition = instruction.operands[condition_operand];
  const Places places = places_of(instruction, instruction.operands[first_term_operand]);
  const Type type = places.type;
  if (lanes_ == 1) return when(scalar(condition), [&] { accumulate_together(instruction, nullptr); });
  const Llvm mask = mask_with(condition);
  if (shape(places.address).is_uniform()) return when(any(mask), [&] { accumulate_together(instruction, mask); });
  if (is_row(places.address, type) && (mask == nullptr || can_mask(type)))
    return accumulate_together(instruction, mask);

  // A load that partly overlaps a store of the lane before must wait for it. So chunks keep to one cell, unless that
  // would make them single numbers.
  const std::int64_t cell_bytes = instruction.attributes.immediate;
  const std::vector<Chunk> chunks =
      chunks_of(places.offsets, size_of(type), lanes_, Gaps::forbidden, cell_bytes > size_of(type) ? cell_bytes : 0);
  const bool is_in_tile = places.reach == ir::Reach::whole_row;
  constexpr std::size_t most_unrolled_chunks = 4;
  const bool is_unrolled = chunks.size() <= most_unrolled_chunks;
  Llvms terms;
  for (const Chunk& chunk : chunks) {
    terms.push_back(is_in_tile && !is_unrolled ? transposed_early(instruction, chunk)
                                               : transposed_terms(instruction, chunk, is_in_tile ? nullptr : mask));
  }
  const auto is_uniform_term = [this, mask, &instruction](int member) {
    return mask == nullptr && shape(instruction.operands[first_term_operand + member]).is_uniform();
  };
  const auto accumulate_lane = [=, this, &instruction](Llvm address, Llvm lane) {
    for (std::size_t index = 0; index < chunks.size(); ++index) {
      const Chunk& chunk = chunks[index];
      const int count = is_in_tile ? chunk.width() : chunk.count();
      const Llvm position = Transposer(b_, scalar_type(type), lanes_, chunk.width()).position_of(lane);
      const Llvm term = load(type, b_.CreateGEP(scalar_type(type), terms[index], position), chunk.width());
      // LLVM would make poor shuffles of this load.
      llvm::cast<llvm::LoadInst>(term)->setVolatile(!std::ranges::all_of(chunk.members, is_uniform_term));
      const Llvm target = plus_bytes(b_, address, chunk.offset);
      Llvm old = load(type, target, count);
      if (count < chunk.width())
        old = b_.CreateShuffleVector(old, llvm::createSequentialMask(0, count, chunk.width() - count));
      const Llvm result = combine(instruction.attributes.combiner, type, old, term);
      store(target,
            count < chunk.width() ? b_.CreateShuffleVector(result, llvm::createSequentialMask(0, count, 0)) : result);
    }
  };
  if (is_unrolled) {
    const bool is_alone = !instruction.attributes.is_continued && waiting_accumulates_.empty();
    const OfLane address_of =
        lane_addresses(places, is_in_tile ? nullptr : mask, is_alone ? for_stores() : LoadLanes::at_once);
    waiting_accumulates_.emplace_back([=, this](int lane) { accumulate_lane(address_of(lane), b_.getInt32(lane)); });
  } else {
    for_each_lane(mask, std::array{places.address, instruction.operands[lane_operand]},
                  [&](const Llvms& own) { accumulate_lane(own[0], own[1]); });
  }
}

/// Neighbouring lanes often add to one place, and each must then wait for the last. So a lane makes all its additions
/// in a run, which fills that wait.
void Emitter::emit_accumulate(const Instruction& instruction) {
  begin_accumulate(instruction);
  if (instruction.attributes.is_continued) return;
  for (int lane = 0; lane < lanes_; ++lane) {
    for (const auto& finish : waiting_accumulates_) finish(lane);
  }
  waiting_accumulates_.clear();
}

}  // namespace lacuna::detail
