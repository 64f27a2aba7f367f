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

/// The processor traps on a divisor of 0, and of -1 with the lowest dividend, even in a lane that is not active.
llvm::Value* Emitter::divide(Op op, Type type, Llvm dividend, Llvm divisor) {
  const Llvm by_zero = b_.CreateICmpEQ(divisor, number_like(divisor, 0));
  const Llvm by_minus_one =
      is_signed(type) ? b_.CreateICmpEQ(divisor, number_like(divisor, -1)) : number_like(by_zero, 0);
  const Llvm safe = b_.CreateSelect(b_.CreateOr(by_zero, by_minus_one), number_like(divisor, 1), divisor);
  if (op == Op::remainder) return is_signed(type) ? b_.CreateSRem(dividend, safe) : b_.CreateURem(dividend, safe);
  const Llvm quotient = is_signed(type) ? b_.CreateSDiv(dividend, safe) : b_.CreateUDiv(dividend, safe);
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

/// Each lane keeps its own total.
void Emitter::emit_reduce(const Instruction& instruction) {
  const ir::Value operand = instruction.operands[0];
  const Type type = total_type(source_.type(operand));
  const Op combiner = instruction.attributes.combiner;
  Llvm identity = constant(type, identity_of(combiner, type));
  if (lanes_ > 1) identity = b_.CreateVectorSplat(lanes_, identity);
  Accumulator& total = accumulators_[instruction.attributes.immediate];
  if (total.slot == nullptr) total = {local(identity), type, combiner};

  const Llvm value = cast(source_.type(operand), type, lanes_ > 1 ? vector(operand) : scalar(operand));
  const Llvm term = blend(mask_, {value}, identity)[0];
  b_.CreateStore(combine(combiner, type, b_.CreateLoad(identity->getType(), total.slot), term), total.slot);
}

}  // namespace lacuna::detail
