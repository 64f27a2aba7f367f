#include <llvm/Analysis/VectorUtils.h>

#include "codegen/llvm/emitter.hpp"

namespace lacuna::detail {
namespace {

using ir::Reach;
using llvm::AtomicOrdering;

llvm::Align alignment_of(llvm::Type* type) {
  return llvm::Align(type->isPtrOrPtrVectorTy() ? 8 : type->getScalarSizeInBits() / 8);
}

/// Processors have no masked access to narrower values.
bool can_mask(Type type) { return size_of(type) >= 4; }

}  // namespace

llvm::Value* Emitter::emit_element(const Instruction& instruction) {
  const bool varying = shape(instruction.result()).varying;
  const auto operand = [&](ir::Value value) {
    return varying && !shape(value).is_uniform() ? vector(value) : scalar(value);
  };
  Llvm index = operand(instruction.operands[1]);
  index = b_.CreateIntCast(index, index->getType()->getWithNewBitWidth(64),
                           is_signed(source_.type(instruction.operands[1])));
  return b_.CreateGEP(llvm::ArrayType::get(b_.getInt8Ty(), instruction.attributes.immediate),
                      operand(instruction.operands[0]), index);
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

llvm::Value* Emitter::lane_address(ir::Value address, int lane) {
  if (shape(address).varying) return b_.CreateExtractElement(scalar(address), lane);
  return b_.CreatePtrAdd(scalar(address), b_.getInt64(lane * shape(address).stride));
}

/// One load a lane, with no branch: an idle lane reads a zero instead. Gather instructions are no faster than this on
/// many processors, and far slower on some.
llvm::Value* Emitter::gather(Type type, ir::Value address, Llvm mask) {
  const Llvm addresses =
      mask == nullptr ? nullptr
                      : b_.CreateSelect(mask, vector(address), b_.CreateVectorSplat(lanes_, local(b_.getInt64(0))));
  Llvm result = llvm::PoisonValue::get(llvm::FixedVectorType::get(scalar_type(type), lanes_));
  for (int lane = 0; lane < lanes_; ++lane) {
    const Llvm source = mask == nullptr ? lane_address(address, lane) : b_.CreateExtractElement(addresses, lane);
    result = b_.CreateInsertElement(result, load(type, source, 1), lane);
  }
  return result;
}

/// Loads every lane from a plane, which has a spare cache line at its end. For interleaved components that is a few
/// whole vectors and a shuffle.
llvm::Value* Emitter::load_from_plane(Type type, ir::Value address) {
  constexpr int longest_step = 4;
  const int step = static_cast<int>(shape(address).stride / size_of(type));
  if (shape(address).varying || step > longest_step) return gather(type, address, nullptr);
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

llvm::Value* Emitter::emit_read(const Instruction& instruction) {
  const ir::Value address = instruction.operands[0];
  const ir::Value condition = instruction.operands[1];
  const Type type = source_.type(instruction.result());
  if (are_uniform(instruction.operands)) {
    const auto read = [&] {
      const Llvm value = load(type, scalar(address), 1);
      auto* access =
          llvm::cast<llvm::LoadInst>(type == Type::boolean ? llvm::cast<llvm::User>(value)->getOperand(0) : value);
      if (instruction.attributes.reach == Reach::shared) access->setAtomic(AtomicOrdering::Acquire);
      return Llvms{value};
    };
    return branch(scalar(condition), read, [&] { return Llvms{llvm::Constant::getNullValue(scalar_type(type))}; })[0];
  }

  if (instruction.attributes.reach == Reach::whole_row) return load_from_plane(type, address);
  const Llvm mask = mask_with(condition);
  if (is_row(address, type) && can_mask(type)) return load(type, scalar(address), lanes_, mask);
  if (shape(address).varying) return gather(type, address, mask);
  const auto every_lane = [&] {
    return Llvms{is_row(address, type) ? load(type, scalar(address), lanes_) : gather(type, address, nullptr)};
  };
  return branch(all(mask), every_lane, [&] { return Llvms{gather(type, address, mask)}; })[0];
}

void Emitter::emit_write(const Instruction& instruction) {
  const ir::Value address = instruction.operands[0];
  const ir::Value condition = instruction.operands[1];
  const ir::Value value = instruction.operands[2];
  const Type type = source_.type(value);
  if (are_uniform(instruction.operands)) {
    return when(scalar(condition), [&] {
      store(scalar(address), scalar(value));
      if (instruction.attributes.reach != Reach::shared) return;
      llvm::cast<llvm::StoreInst>(b_.GetInsertBlock()->back()).setAtomic(AtomicOrdering::Monotonic);
    });
  }

  const Llvm mask = mask_with(condition);
  const bool row = is_row(address, type);
  if (row && instruction.attributes.reach == Reach::whole_row) {
    return store(scalar(address), blend(mask, {vector(value)}, load(type, scalar(address), lanes_))[0]);
  }
  // A masked store is slow on some processors, so it is kept for the rows that need it.
  const auto every_lane = [&] {
    if (row) store(scalar(address), vector(value));
    for (int lane = 0; !row && lane < lanes_; ++lane) {
      store(lane_address(address, lane), b_.CreateExtractElement(vector(value), lane));
    }
    return Llvms{};
  };
  const auto some_lanes = [&] {
    if (row && can_mask(type)) {
      store(scalar(address), vector(value), mask);
    } else {
      for_each_lane(mask, std::array{address, value}, [&](const Llvms& lane) { store(lane[0], lane[1]); });
    }
    return Llvms{};
  };
  branch(shape(address).varying ? b_.getFalse() : all(mask), every_lane, some_lanes);
}

/// The terms are transposed, so that each lane's neighbouring ones are one short vector.
void Emitter::emit_accumulate(const Instruction& instruction) {
  const ir::Region& body = instruction.regions[0];
  const auto own = std::span(instruction.operands).first(body.arguments.size());
  const auto terms = std::span(instruction.operands).subspan(own.size());
  const std::vector<std::int64_t>& offsets = instruction.attributes.offsets;
  const Type type = source_.type(terms[0]);
  const int run = static_cast<int>(terms.size() / offsets.size());
  const int width = std::min(run, 4);

  Llvms transposed;
  for (std::size_t first = 0; first < terms.size(); first += width) {
    Llvms vectors;
    for (const ir::Value term : terms.subspan(first, width)) vectors.push_back(vector(term));
    const Llvm joined = width == 1 ? vectors[0] : llvm::concatenateVectors(b_, vectors);
    transposed.push_back(local(llvm::PoisonValue::get(joined->getType())));
    store(transposed.back(), b_.CreateShuffleVector(joined, llvm::createInterleaveMask(lanes_, width)));
  }
  for_each_lane(mask_, own, [&](const Llvms& lane) {
    const Llvm address = emit_under(nullptr, body, lane, body.yields)[0];
    const Llvm lane_bytes = b_.CreateMul(b_.CreateZExt(lane[0], b_.getInt64Ty()), b_.getInt64(width * size_of(type)));
    for (std::size_t first = 0; first < terms.size(); first += width) {
      const Llvm target = b_.CreatePtrAdd(address, b_.getInt64(offsets[first / run] + first % run * size_of(type)));
      const Llvm term = load(type, b_.CreatePtrAdd(transposed[first / width], lane_bytes), width);
      store(target, combine(Op::add, type, load(type, target, width), term));
    }
  });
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
