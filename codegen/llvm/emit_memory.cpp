#include <llvm/Analysis/VectorUtils.h>

#include "codegen/llvm/emitter.hpp"

namespace lacuna::detail {
namespace {

using ir::Reach;
using llvm::AtomicOrdering;

llvm::Align alignment_of(llvm::Type* type) {
  return llvm::Align(type->isPtrOrPtrVectorTy() ? 8 : type->getScalarSizeInBits() / 8);
}

constexpr std::int64_t no_offset = 0;

}  // namespace

llvm::Value* Emitter::element(const Instruction& instruction, Llvm address, Llvm index) {
  index = b_.CreateIntCast(index, index->getType()->getWithNewBitWidth(64),
                           is_signed(source_.type(instruction.operands[1])));
  return b_.CreateGEP(llvm::ArrayType::get(b_.getInt8Ty(), instruction.attributes.immediate), address, index);
}

llvm::Value* Emitter::emit_element(const Instruction& instruction) {
  const bool varying = shape(instruction.result()).varying;
  const auto operand = [&](ir::Value value) {
    return varying && !shape(value).is_uniform() ? vector(value) : scalar(value);
  };
  return element(instruction, operand(instruction.operands[0]), operand(instruction.operands[1]));
}

/// Loads one value or a row of them. A boolean takes a byte in memory.
llvm::Value* Emitter::load(Type type, Llvm address, int count, Llvm mask) {
  llvm::Type* stored = scalar_type(type == Type::boolean ? Type::u8 : type);
  if (count > 1) stored = llvm::FixedVectorType::get(stored, count);
  const Llvm value = mask == nullptr ? Llvm{b_.CreateAlignedLoad(stored, address, alignment_of(stored))}
                                     : b_.CreateMaskedLoad(stored, address, alignment_of(stored), mask,
                                                           llvm::Constant::getNullValue(stored));
  return type == Type::boolean ? b_.CreateIsNotNull(value) : value;
}

void Emitter::store(Llvm address, Llvm value, Llvm mask) {
  if (value->getType()->isIntOrIntVectorTy(1)) value = b_.CreateZExt(value, value->getType()->getWithNewBitWidth(8));
  if (mask == nullptr) {
    b_.CreateAlignedStore(value, address, alignment_of(value->getType()));
  } else {
    b_.CreateMaskedStore(value, address, alignment_of(value->getType()), mask);
  }
}

/// Loads every lane from a plane, which has a spare cache line at its end. For interleaved components that is a few
/// whole vectors and a shuffle.
llvm::Value* Emitter::load_from_plane(Type type, ir::Value address) {
  constexpr int longest_step = 4;
  const int step = static_cast<int>(shape(address).stride / size_of(type));
  if (shape(address).varying || step > longest_step) return gather({type, address, no_offset}, nullptr)[0];
  return b_.CreateShuffleVector(load(type, scalar(address), lanes_ * step), llvm::createStrideMask(0, step, lanes_));
}

/// The active lanes in which the condition holds.
llvm::Value* Emitter::mask_with(ir::Value condition) {
  return scalar(condition) == b_.getTrue() ? mask_ : intersect(mask_, vector(condition));
}

bool Emitter::is_row(ir::Value address, Type type) const {
  return shape(address) == passes::LaneShape{false, size_of(type)};
}

llvm::Value* Emitter::emit_invariant_read(const Instruction& instruction) {
  const ir::Value address = instruction.operands[0];
  const Type type = source_.type(instruction.result());
  if (!shape(address).is_uniform() && !is_row(address, type)) return load_from_plane(type, address);
  const Llvm value = load(type, scalar(address), shape(address).is_uniform() ? 1 : lanes_);
  const bool is_converted = llvm::isa<llvm::ICmpInst, llvm::AddrSpaceCastInst>(value);
  if (auto* plain =
          llvm::dyn_cast<llvm::LoadInst>(is_converted ? llvm::cast<llvm::User>(value)->getOperand(0) : value)) {
    plain->setMetadata(llvm::LLVMContext::MD_invariant_load, llvm::MDNode::get(b_.getContext(), {}));
  }
  return value;
}

Emitter::Places Emitter::places_of(const Instruction& access, ir::Value number) const {
  const llvm::ArrayRef<std::int64_t> offsets = access.attributes.offsets;
  return {source_.type(number), access.operands[0], offsets.empty() ? llvm::ArrayRef(no_offset) : offsets,
          access.attributes.reach};
}

Emitter::Llvms Emitter::emit_read(const Instruction& instruction) {
  const Places places = places_of(instruction, instruction.result());
  const ir::Value address = places.address;
  const ir::Value condition = instruction.operands[1];
  const Type type = places.type;
  if (are_uniform(instruction.operands)) {
    const auto read = [&] {
      Llvms values;
      for (const std::int64_t offset : places.offsets)
        values.push_back(load(type, plus_bytes(b_, scalar(address), offset), 1));
      auto* access = llvm::cast<llvm::LoadInst>(type == Type::boolean ? llvm::cast<llvm::User>(values[0])->getOperand(0)
                                                                      : values[0]);
      if (places.reach == Reach::shared) access->setAtomic(AtomicOrdering::Acquire);
      return values;
    };
    return branch(scalar(condition), read,
                  [&] { return Llvms(places.offsets.size(), llvm::Constant::getNullValue(scalar_type(type))); });
  }

  const bool is_one_number = instruction.attributes.offsets.empty();
  if (places.reach == Reach::whole_row)
    return is_one_number ? Llvms{load_from_plane(type, address)} : gather(places, nullptr);
  const Llvm mask = places.reach == Reach::all_lanes ? nullptr : mask_with(condition);
  if (places.reach == Reach::clustered) return gather_clustered(places, mask);
  if (const Llvm row = is_one_number ? gather_from_row(places, mask) : nullptr) return {row};
  if (!is_one_number || !is_row(address, type)) return gather(places, mask);
  if (can_mask(type)) return {load(type, scalar(address), lanes_, mask)};
  return branch(
      all(mask), [&] { return Llvms{load(type, scalar(address), lanes_)}; }, [&] { return gather(places, mask); });
}

void Emitter::emit_write(const Instruction& instruction) {
  const auto values = std::span(instruction.operands).subspan(2);
  const Places places = places_of(instruction, values[0]);
  const ir::Value address = places.address;
  const ir::Value condition = instruction.operands[1];
  if (are_uniform(instruction.operands)) {
    return when(scalar(condition), [&] {
      for (std::size_t index = 0; index < values.size(); ++index)
        store(plus_bytes(b_, scalar(address), places.offsets[index]), scalar(values[index]));
      if (places.reach != Reach::shared) return;
      llvm::cast<llvm::StoreInst>(b_.GetInsertBlock()->back()).setAtomic(AtomicOrdering::Monotonic);
    });
  }

  const Llvm mask = mask_with(condition);
  if (!instruction.attributes.offsets.empty() || !is_row(address, places.type)) return scatter(places, values, mask);
  const Llvm row = vector(values[0]);
  if (mask != nullptr && places.reach == Reach::whole_row)
    return store(scalar(address), blend(mask, {row}, load(places.type, scalar(address), lanes_))[0]);
  if (mask == nullptr && places.reach == Reach::streamed) return stream(scalar(address), row);
  if (has_avx512_) return store(scalar(address), row, mask);
  // A masked store is slow on some processors, so it is kept for the rows that need it.
  const auto every_lane = [&] {
    store(scalar(address), row);
    return Llvms{};
  };
  const auto some_lanes = [&] {
    if (can_mask(places.type)) {
      store(scalar(address), row, mask);
    } else {
      for_each_lane(mask, std::array{address, values[0]}, [&](const Llvms& lane) { store(lane[0], lane[1]); });
    }
    return Llvms{};
  };
  branch(all(mask), every_lane, some_lanes);
}

/// A store that bypasses the cache need not read its line first. A fence at the task's end orders such stores.
void Emitter::stream(Llvm address, Llvm row) {
  const llvm::Align alignment(std::min<std::uint64_t>(row->getType()->getPrimitiveSizeInBits() / 8, cache_line_bytes));
  if (has_streamed_ == nullptr) has_streamed_ = local(b_.getFalse());
  const auto past_the_cache = [&] {
    b_.CreateStore(b_.getTrue(), has_streamed_);
    b_.CreateAlignedStore(row, address, alignment)
        ->setMetadata(llvm::LLVMContext::MD_nontemporal,
                      llvm::MDNode::get(b_.getContext(), llvm::ConstantAsMetadata::get(b_.getInt32(1))));
    return Llvms{};
  };
  const auto as_usual = [&] {
    store(address, row);
    return Llvms{};
  };
  branch(b_.CreateIsNull(b_.CreateAnd(b_.CreatePtrToInt(address, b_.getInt64Ty()), alignment.value() - 1)),
         past_the_cache, as_usual);
}

/// Prefetches into the second-level cache, which can wait for far more lines at once than the first.
void Emitter::emit_prefetch(const Instruction& instruction) {
  const Llvm to_read = b_.getInt32(0);
  const Llvm second_level = b_.getInt32(2);
  const Llvm of_data = b_.getInt32(1);
  b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                     {scalar(instruction.operands[0]), to_read, second_level, of_data});
}

llvm::Value* Emitter::emit_test_bit(const Instruction& instruction) {
  const ir::Values& operands = instruction.operands;
  const Llvm position = b_.CreateAdd(scalar(operands[1]), b_.CreateSExt(scalar(operands[2]), b_.getInt64Ty()));
  const Llvm bytes = b_.CreateAlignedLoad(
      b_.getInt32Ty(), b_.CreatePtrAdd(scalar(operands[0]), b_.CreateLShr(position, 3)), llvm::Align(1));
  const Llvm bits = b_.CreateLShr(bytes, b_.CreateTrunc(b_.CreateAnd(position, 7), b_.getInt32Ty()));
  const int count = shape(instruction.result()).varying ? lanes_ : 1;
  return b_.CreateBitCast(b_.CreateTrunc(bits, b_.getIntNTy(count)), type_of(instruction.result()));
}

llvm::Value* Emitter::emit_set_bit(const Instruction& instruction) {
  const ir::Values& operands = instruction.operands;
  llvm::AllocaInst* any_was_clear = local(b_.getFalse());
  b_.CreateStore(b_.getFalse(), any_was_clear);

  // Most bits are set already, and looking first spares the atomic.
  const auto set_in_word = [&](Llvm word_index, Llvm bits) {
    const Llvm word = b_.CreateGEP(b_.getInt64Ty(), scalar(operands[0]), word_index);
    llvm::LoadInst* seen = b_.CreateAlignedLoad(b_.getInt64Ty(), word, llvm::Align(8));
    seen->setAtomic(AtomicOrdering::Monotonic);
    when(b_.CreateIsNotNull(b_.CreateAnd(bits, b_.CreateNot(seen))), [&] {
      b_.CreateAtomicRMW(llvm::AtomicRMWInst::Or, word, bits, llvm::Align(8), AtomicOrdering::Monotonic);
      b_.CreateStore(b_.getTrue(), any_was_clear);
    });
  };
  const auto position_of = [&](Llvm first, Llvm index) {
    return b_.CreateAdd(first, b_.CreateSExt(index, b_.getInt64Ty()));
  };
  const auto set_one = [&](const Llvms& lane) {
    const Llvm position = position_of(lane[0], lane[1]);
    set_in_word(b_.CreateLShr(position, 6), b_.CreateShl(b_.getInt64(1), b_.CreateAnd(position, 63)));
  };

  if (are_uniform(operands)) {
    set_one({scalar(operands[1]), scalar(operands[2])});
  } else if (shape(operands[1]).is_uniform() && shape(operands[2]) == passes::LaneShape{false, 1}) {
    // A row's bits lie in two words at most. A word that gets none of the bits may lie outside the mask.
    const Llvm position = position_of(scalar(operands[1]), scalar(operands[2]));
    const Llvm spread = b_.CreateShl(b_.CreateZExt(lane_bits(mask_), b_.getInt128Ty()),
                                     b_.CreateZExt(b_.CreateAnd(position, 63), b_.getInt128Ty()));
    for (const int half : {0, 1}) {
      const Llvm bits = b_.CreateTrunc(b_.CreateLShr(spread, 64 * half), b_.getInt64Ty());
      when(b_.CreateIsNotNull(bits),
           [&] { set_in_word(b_.CreateAdd(b_.CreateAShr(position, 6), b_.getInt64(half)), bits); });
    }
  } else {
    for_each_lane(mask_, std::span(operands).subspan(1), set_one);
  }
  return b_.CreateLoad(b_.getInt1Ty(), any_was_clear);
}

}  // namespace lacuna::detail
