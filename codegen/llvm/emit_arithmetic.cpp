#include <llvm/Analysis/VectorUtils.h>

#include "codegen/llvm/emitter.hpp"
#include "core/fail.hpp"
#include "runtime/values/evaluate.hpp"

namespace lacuna::detail {
namespace {

namespace Intrinsic = llvm::Intrinsic;

llvm::Intrinsic::ID float_intrinsic(Op op) {
  switch (op) {
    case Op::abs: return Intrinsic::fabs;
    case Op::min: return Intrinsic::minimum;
    case Op::max: return Intrinsic::maximum;
    case Op::fma: return Intrinsic::fma;
    case Op::copysign: return Intrinsic::copysign;
    case Op::sqrt: return Intrinsic::sqrt;
    case Op::floor: return Intrinsic::floor;
    case Op::ceil: return Intrinsic::ceil;
    case Op::round: return Intrinsic::round;
    case Op::trunc: return Intrinsic::trunc;
    default: bug("not an operation on floats");
  }
}

llvm::Constant* number_like(llvm::Value* value, std::int64_t number) {
  return llvm::ConstantInt::getSigned(value->getType(), number);
}

}  // namespace

/// An operation whose result has a stride is linear, so applying it to lane 0 gives the result's lane 0.
llvm::Value* Emitter::emit_arithmetic(const Instruction& instruction) {
  const bool varying = shape(instruction.result()).varying;
  Llvms in;
  for (const ir::Value operand : instruction.operands) {
    const bool chooses_for_all = instruction.op == Op::select && in.empty() && shape(operand).is_uniform();
    in.push_back(varying && !chooses_for_all ? vector(operand) : scalar(operand));
  }
  const Type type = source_.type(instruction.operands[0]);
  if (instruction.op == Op::select) return b_.CreateSelect(in[0], in[1], in[2]);
  if (instruction.op == Op::cast) return cast(type, source_.type(instruction.result()), in[0]);
  if (instruction.op == Op::bit_cast)
    return b_.CreateBitCast(in[0], in[0]->getType()->getWithNewType(scalar_type(source_.type(instruction.result()))));
  return is_float(type) ? float_operation(instruction.op, type, in) : integer_operation(instruction.op, type, in);
}

llvm::Value* Emitter::float_operation(Op op, Type type, llvm::ArrayRef<Llvm> operands) {
  if (ir::is_transcendental(op)) return math_call(op, type, operands);
  const Llvm a = operands.front();
  const Llvm b = operands.back();
  switch (op) {
    case Op::negate: return b_.CreateFNeg(a);
    case Op::add: return b_.CreateFAdd(a, b);
    case Op::subtract: return b_.CreateFSub(a, b);
    case Op::multiply: return b_.CreateFMul(a, b);
    case Op::divide: return b_.CreateFDiv(a, b);
    case Op::scale: {
      const Llvm zero = llvm::Constant::getNullValue(a->getType());
      return b_.CreateSelect(b_.CreateAnd(b_.CreateFCmpUNE(a, zero), b_.CreateFCmpUNE(b, zero)), b_.CreateFMul(a, b),
                             zero);
    }
    case Op::equal: return b_.CreateFCmpOEQ(a, b);
    case Op::not_equal: return b_.CreateFCmpUNE(a, b);
    case Op::less: return b_.CreateFCmpOLT(a, b);
    case Op::less_equal: return b_.CreateFCmpOLE(a, b);
    default: return b_.CreateIntrinsic(float_intrinsic(op), {a->getType()}, operands);
  }
}

llvm::Value* Emitter::integer_operation(Op op, Type type, llvm::ArrayRef<Llvm> operands) {
  const Llvm a = operands.front();
  const Llvm b = operands.back();
  const bool sign = is_signed(type);
  switch (op) {
    case Op::negate: return b_.CreateNeg(a);
    case Op::abs: return sign ? b_.CreateBinaryIntrinsic(Intrinsic::abs, a, b_.getFalse()) : a;
    case Op::add: return b_.CreateAdd(a, b);
    case Op::subtract: return b_.CreateSub(a, b);
    case Op::multiply: return b_.CreateMul(a, b);
    case Op::divide:
    case Op::remainder: return divide(op, type, a, b);
    case Op::min: return b_.CreateBinaryIntrinsic(sign ? Intrinsic::smin : Intrinsic::umin, a, b);
    case Op::max: return b_.CreateBinaryIntrinsic(sign ? Intrinsic::smax : Intrinsic::umax, a, b);
    case Op::bit_not: return b_.CreateNot(a);
    case Op::bit_and: return b_.CreateAnd(a, b);
    case Op::bit_or: return b_.CreateOr(a, b);
    case Op::bit_xor: return b_.CreateXor(a, b);
    case Op::shift_left:
    case Op::shift_right: return shift(op, type, a, b);
    case Op::popcount: return b_.CreateUnaryIntrinsic(Intrinsic::ctpop, a);
    case Op::leading_zeros: return b_.CreateBinaryIntrinsic(Intrinsic::ctlz, a, b_.getFalse());
    case Op::trailing_zeros: return b_.CreateBinaryIntrinsic(Intrinsic::cttz, a, b_.getFalse());
    case Op::equal: return b_.CreateICmpEQ(a, b);
    case Op::not_equal: return b_.CreateICmpNE(a, b);
    case Op::less: return sign ? b_.CreateICmpSLT(a, b) : b_.CreateICmpULT(a, b);
    case Op::less_equal: return sign ? b_.CreateICmpSLE(a, b) : b_.CreateICmpULE(a, b);
    default: bug("not an operation on integers");
  }
}

llvm::Value* Emitter::combine(Op combiner, Type type, Llvm left, Llvm right) {
  return is_float(type) ? float_operation(combiner, type, {left, right})
                        : integer_operation(combiner, type, {left, right});
}

llvm::Value* Emitter::combine_lanes(Op combiner, Type type, Llvm vector) {
  if (!vector->getType()->isVectorTy()) return vector;
  for (unsigned half = llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements() / 2; half >= 1;
       half /= 2) {
    vector = combine(combiner, type, b_.CreateShuffleVector(vector, llvm::createSequentialMask(0, half, 0)),
                     b_.CreateShuffleVector(vector, llvm::createSequentialMask(half, half, 0)));
  }
  return b_.CreateExtractElement(vector, std::uint64_t{0});
}

/// The processor traps on a divisor of 0, and of -1 with the lowest dividend, even in a lane that is not active.
llvm::Value* Emitter::divide(Op op, Type type, Llvm dividend, Llvm divisor) {
  const Llvm by_zero = b_.CreateICmpEQ(divisor, number_like(divisor, 0));
  const Llvm by_minus_one =
      is_signed(type) ? b_.CreateICmpEQ(divisor, number_like(divisor, -1)) : number_like(by_zero, 0);
  const Llvm safe = b_.CreateSelect(b_.CreateOr(by_zero, by_minus_one), number_like(divisor, 1), divisor);
  Llvm quotient = nullptr;
  if (divisor->getType()->isVectorTy() && size_of(type) <= 4 && !llvm::isa<llvm::Constant>(divisor)) {
    // Processors have no division of integer vectors. Doubles give the same quotient.
    quotient = cast(Type::f64, type, b_.CreateFDiv(cast(type, Type::f64, dividend), cast(type, Type::f64, safe)));
    if (op == Op::remainder) return b_.CreateSub(dividend, b_.CreateMul(quotient, safe));
  } else {
    if (op == Op::remainder) return is_signed(type) ? b_.CreateSRem(dividend, safe) : b_.CreateURem(dividend, safe);
    quotient = is_signed(type) ? b_.CreateSDiv(dividend, safe) : b_.CreateUDiv(dividend, safe);
  }
  return b_.CreateSelect(by_zero, number_like(divisor, 0),
                         b_.CreateSelect(by_minus_one, b_.CreateNeg(dividend), quotient));
}

llvm::Value* Emitter::shift(Op op, Type type, Llvm value, Llvm count) {
  const Llvm most = number_like(count, bits_of(type) - 1);
  if (op == Op::shift_right && is_signed(type)) {
    return b_.CreateAShr(value, b_.CreateBinaryIntrinsic(Intrinsic::umin, count, most));
  }
  const Llvm shifted = op == Op::shift_left ? b_.CreateShl(value, count) : b_.CreateLShr(value, count);
  return b_.CreateSelect(b_.CreateICmpULE(count, most), shifted, number_like(value, 0));
}

llvm::Value* Emitter::cast(Type from, Type to, Llvm value) {
  if (from == to) return value;
  llvm::Type* target = value->getType()->getWithNewType(scalar_type(to));
  if (from == Type::address) return b_.CreatePtrToInt(value, target);
  if (to == Type::boolean) {
    return combine(Op::not_equal, from, value, llvm::Constant::getNullValue(value->getType()));
  }
  if (is_float(from) && is_float(to)) return b_.CreateFPCast(value, target);
  if (is_float(to)) return is_signed(from) ? b_.CreateSIToFP(value, target) : b_.CreateUIToFP(value, target);
  if (!is_float(from)) return b_.CreateIntCast(value, target, is_signed(from));
  return b_.CreateFreeze(is_signed(to) ? b_.CreateFPToSI(value, target) : b_.CreateFPToUI(value, target));
}

llvm::Value* Emitter::emit_shift_lanes(const Instruction& instruction) {
  const auto [stride, extent, distance] = std::bit_cast<ir::LaneShift>(instruction.attributes.immediate);
  llvm::SmallVector<int> sources;
  for (int lane = 0; lane < lanes_; ++lane) {
    const bool past_end = lane / stride % extent + distance >= extent;
    sources.push_back(lane + distance * stride + (past_end ? lanes_ - extent * stride : 0));
  }
  return b_.CreateShuffleVector(vector(instruction.operands[0]), vector(instruction.operands[1]), sources);
}

/// Flips the magnitudes of negative floats, so that they compare as integers do. It is its own inverse.
llvm::Value* Emitter::ordered_bits(Llvm bits) {
  return b_.CreateXor(bits, b_.CreateLShr(b_.CreateAShr(bits, bits->getType()->getScalarSizeInBits() - 1), 1));
}

/// An integer that orders floats as the extremum does: -0 is below +0, and a NaN wins. A running extremum of those
/// waits for one instruction in each step, and not for three.
llvm::Value* Emitter::rank_of(Op extremum, Llvm number) {
  const unsigned width = number->getType()->getScalarSizeInBits();
  llvm::Type* const bits = number->getType()->getWithNewType(b_.getIntNTy(width));
  const llvm::APInt winner =
      extremum == Op::max ? llvm::APInt::getSignedMaxValue(width) : llvm::APInt::getSignedMinValue(width);
  return b_.CreateSelect(b_.CreateFCmpUNO(number, number), llvm::ConstantInt::get(bits, winner),
                         ordered_bits(b_.CreateBitCast(number, bits)));
}

llvm::Value* Emitter::total_of(const Accumulator& accumulator) {
  const Llvm parts = b_.CreateLoad(accumulator.slot->getAllocatedType(), accumulator.slot);
  if (!accumulator.holds_ranks) return combine_lanes(accumulator.combiner, accumulator.type, parts);
  const Llvm rank = combine_lanes(accumulator.combiner, Type::i64, parts);
  return b_.CreateBitCast(ordered_bits(rank), scalar_type(accumulator.type));
}

/// Each lane keeps its own total. A wide gang adds to the partial sums of floats in parts, as narrow gangs would in
/// turn.
void Emitter::emit_reduce(const Instruction& instruction) {
  const ir::Value operand = instruction.operands[0];
  const Type type = total_type(source_.type(operand));
  const Op combiner = instruction.attributes.combiner;
  const int lanes = is_float(type) && combiner == Op::add ? sum_lanes_ : lanes_;
  const auto identity = [&](int count) {
    const Llvm number = constant(type, identity_of(combiner, type));
    return count > 1 ? b_.CreateVectorSplat(count, number) : number;
  };
  Accumulator& total = accumulators_[{instruction.attributes.immediate, lanes}];
  const bool ranks = is_float(type) && combiner != Op::add && lanes_ > 1 && (type == Type::f32 || has_avx512_);
  const auto stored = [&](Llvm number) { return ranks ? rank_of(combiner, number) : number; };
  if (total.slot == nullptr) total = {local(stored(identity(lanes))), type, combiner, ranks};

  const Llvm value = cast(source_.type(operand), type, lanes_ > 1 ? vector(operand) : scalar(operand));
  const Llvm terms = stored(blend(mask_, {value}, identity(lanes_))[0]);
  Llvm sum = b_.CreateLoad(total.slot->getAllocatedType(), total.slot);
  if (lanes_ < lanes) {  // gangs of one lane, the first of which stands at a multiple of the partial sums
    const Llvm lane = b_.CreateAnd(gang_number_, lanes - 1);
    sum = b_.CreateInsertElement(sum, combine(combiner, type, b_.CreateExtractElement(sum, lane), terms), lane);
  }
  for (int first = 0; first + lanes <= lanes_; first += lanes) {
    const Llvm part =
        lanes == lanes_ ? terms : b_.CreateShuffleVector(terms, llvm::createSequentialMask(first, lanes, 0));
    sum = combine(combiner, ranks ? Type::i64 : type, sum, part);
  }
  b_.CreateStore(sum, total.slot);
}

}  // namespace lacuna::detail
