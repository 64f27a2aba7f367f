#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <numbers>

#include "codegen/llvm/emitter.hpp"
#include "codegen/llvm/inline_math.hpp"
#include "runtime/module/polling.hpp"

namespace lacuna::detail {
namespace {

class CpuEmitter final : public Emitter {
 public:
  CpuEmitter(llvm::Module& module, const LoweredTask& task, MathLibrary math, bool has_avx512, bool polls)
      : Emitter(module, task), math_(math) {
    if (polls) polled_loops_ = task.source_loops;
    has_avx512_ = has_avx512;
  }
  void emit_function(const std::string& name);

 private:
  Llvm math_call(Op op, Type type, llvm::ArrayRef<Llvm> operands) override;
  Llvm whole_range_call(Op op, Type type, llvm::ArrayRef<Llvm> operands);
  Llvm exact_fmod(Llvm x, Llvm y);
  Llvm library_call(Op op, Type type, llvm::ArrayRef<Llvm> operands);
  void report_fault(const Llvms& arguments) override;
  Llvm runtime_call(std::string_view symbol, llvm::Type* result, llvm::ArrayRef<Llvm> arguments) override;
  Llvm float_operation(Op op, Type type, llvm::ArrayRef<Llvm> operands) override;
  Llvm atomic(Op combiner, Type type, Llvm address, Llvm term) override;
  void count_iterations(Llvm count) override;
  void store_reductions();

  MathLibrary math_;
  llvm::AllocaInst* iterations_to_poll_ = nullptr;
};

void CpuEmitter::emit_function(const std::string& name) {
  llvm::SmallVector<llvm::Type*> parameters;
  for (const Type type : Task::argument_types) parameters.push_back(scalar_type(type));
  begin_function(name, parameters);
  for (llvm::Argument& argument : function_->args())
    values_[source_.body.arguments[argument.getArgNo()].id] = &argument;
  emit_region(source_.body);
  store_reductions();
  if (has_streamed_ != nullptr) {
    when(b_.CreateLoad(b_.getInt1Ty(), has_streamed_),
         [&] { b_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent); });
  }
  b_.CreateRetVoid();
}

/// Only the lanes that need the library take its answer, so that no lane's result depends on another.
llvm::Value* CpuEmitter::math_call(Op op, Type type, llvm::ArrayRef<Llvm> operands) {
  const bool can_inline = math_.instructions != MathLibrary::Instructions::sse2;
  const std::optional<InlineMath> quick = can_inline ? emit_inline_math(b_, op, operands) : std::nullopt;
  if (!quick) return whole_range_call(op, type, operands);
  const Llvm is_valid = quick->is_valid->getType()->isVectorTy() ? all(quick->is_valid) : quick->is_valid;
  const auto mend = [&] {
    return Llvms{b_.CreateSelect(quick->is_valid, quick->value, whole_range_call(op, type, operands))};
  };
  return branch(b_.CreateNot(is_valid), mend, [&] { return Llvms{quick->value}; }, /*unlikely=*/true)[0];
}

/// SLEEF's log1p, sinh and cosh overflow before their results do. That far out, simpler formulas are exact to rounding.
llvm::Value* CpuEmitter::whole_range_call(Op op, Type type, llvm::ArrayRef<Llvm> operands) {
  if (op == Op::fmod) return exact_fmod(operands[0], operands[1]);
  const Llvm near = library_call(op, type, operands);
  if (op != Op::log1p && op != Op::sinh && op != Op::cosh) return near;
  const Llvm x = operands[0];
  const auto number = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  const Llvm size = op == Op::log1p ? x : b_.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
  const Llvm is_far = b_.CreateFCmpOGT(size, number(op == Op::log1p ? 0x1p100 : type == Type::f32 ? 88 : 709));
  const auto far = [&]() -> Llvm {
    if (op == Op::log1p) return library_call(Op::log, type, x);
    const Llvm half_exp =
        b_.CreateFMul(library_call(Op::exp, type, b_.CreateFSub(size, number(1))), number(std::numbers::e / 2));
    return op == Op::sinh ? b_.CreateCopySign(half_exp, x) : half_exp;
  };
  const auto mend = [&] { return Llvms{b_.CreateSelect(is_far, far(), near)}; };
  return branch(
      x->getType()->isVectorTy() ? any(is_far) : is_far, mend, [&] { return Llvms{near}; }, /*unlikely=*/true)[0];
}

/// SLEEF's fmod fails where the quotient overflows, so each lane calls the C library's.
llvm::Value* CpuEmitter::exact_fmod(Llvm x, Llvm y) {
  llvm::Type* const wide = b_.getDoubleTy();
  if (!x->getType()->isVectorTy()) {
    const Llvm rest = call(exact_fmod_symbol, wide, Llvms{b_.CreateFPCast(x, wide), b_.CreateFPCast(y, wide)});
    return b_.CreateFPCast(rest, x->getType());
  }
  Llvm rests = x;
  for (int lane = 0; lane < lanes_; ++lane) {
    const Llvm dividend = b_.CreateExtractElement(x, lane);
    rests = b_.CreateInsertElement(rests, exact_fmod(dividend, b_.CreateExtractElement(y, lane)), lane);
  }
  return rests;
}

/// Every width, one included, goes through the same vector function, so that all give the same bits.
llvm::Value* CpuEmitter::library_call(Op op, Type type, llvm::ArrayRef<Llvm> operands) {
  const int width = math_.lanes(type);
  const bool is_vector = operands[0]->getType()->isVectorTy();
  const int count = is_vector ? lanes_ : 1;
  Llvms parts;
  for (int first = 0; first < count; first += width) {
    llvm::SmallVector<int> lanes;
    for (int lane = 0; lane < width; ++lane) lanes.push_back(std::min(first + lane, count - 1));
    Llvms arguments;
    for (const Llvm operand : operands) {
      arguments.push_back(is_vector ? b_.CreateShuffleVector(operand, lanes) : b_.CreateVectorSplat(width, operand));
    }
    parts.push_back(call(math_.symbol(op, type), arguments[0]->getType(), arguments));
    llvm::cast<llvm::CallInst>(parts.back())->setDoesNotAccessMemory();
  }
  if (!is_vector) return b_.CreateExtractElement(parts[0], std::uint64_t{0});
  const Llvm joined = parts.size() == 1 ? parts[0] : llvm::concatenateVectors(b_, parts);
  return b_.CreateShuffleVector(joined, llvm::createSequentialMask(0, count, 0));
}

void CpuEmitter::report_fault(const Llvms& arguments) {
  Llvms all{function_->getArg(Task::faults)};
  all.append(arguments);
  runtime_call(report_fault_symbol, b_.getVoidTy(), all);
}

/// These calls are rare. So they go through a function that saves every register, and the code around them spills none.
llvm::Value* CpuEmitter::runtime_call(std::string_view symbol, llvm::Type* result, llvm::ArrayRef<Llvm> arguments) {
  // With AVX-512 the wrapper may change the registers of its arguments, and LLVM's callers expect that only of the part
  // that an argument fills. So each fills a whole one.
  Llvms words;
  llvm::SmallVector<llvm::Type*> parameters;
  for (const Llvm argument : arguments) {
    words.push_back(argument->getType()->isIntegerTy() ? b_.CreateZExt(argument, b_.getInt64Ty()) : argument);
    parameters.push_back(words.back()->getType());
  }
  const std::string name = std::string(symbol) + ".saving_registers";
  llvm::Function* wrapper = module_.getFunction(name);
  if (wrapper == nullptr) {
    wrapper = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                     llvm::Function::InternalLinkage, name, module_);
    wrapper->setCallingConv(llvm::CallingConv::PreserveAll);
    // That convention leaves out AVX-512's registers, and splitting them around each call takes quadratic time.
    if (has_avx512_) wrapper->addFnAttr("no_caller_saved_registers");
    wrapper->addFnAttr(llvm::Attribute::Cold);
    wrapper->setDoesNotThrow();
    const llvm::IRBuilderBase::InsertPointGuard guard(b_);
    b_.SetInsertPoint(llvm::BasicBlock::Create(b_.getContext(), "", wrapper));
    if (math_.instructions == MathLibrary::Instructions::avx2)
      b_.CreateIntrinsic(b_.getVoidTy(), llvm::Intrinsic::x86_avx_vzeroupper, {});
    Llvms narrowed;
    for (llvm::Argument& word : wrapper->args())
      narrowed.push_back(b_.CreateTruncOrBitCast(&word, arguments[word.getArgNo()]->getType()));
    const Llvm value = call(symbol, result, narrowed);
    result->isVoidTy() ? b_.CreateRetVoid() : b_.CreateRet(value);
  }
  llvm::CallInst* const instruction = b_.CreateCall(wrapper, words);
  instruction->setCallingConv(wrapper->getCallingConv());
  return instruction;
}

/// The minimum of x86 gives its second operand if the two are equal or unordered. So taking it both ways and merging
/// the bits keeps a NaN, and puts -0 below +0.
llvm::Value* CpuEmitter::float_operation(Op op, Type type, llvm::ArrayRef<Llvm> operands) {
  if ((op != Op::min && op != Op::max) || math_.instructions == MathLibrary::Instructions::neon)
    return Emitter::float_operation(op, type, operands);
  const bool swaps = llvm::isa<llvm::Constant>(operands[1]);
  const Llvm a = operands[swaps ? 1 : 0];
  const Llvm b = operands[swaps ? 0 : 1];
  const auto prefer = [&](Llvm first, Llvm second) {
    return b_.CreateSelect(op == Op::min ? b_.CreateFCmpOLT(first, second) : b_.CreateFCmpOGT(first, second), first,
                           second);
  };
  if (const llvm::APFloat* known = nullptr; match(a, llvm::PatternMatch::m_APFloat(known)) && !known->isNaN()) {
    if (!known->isZero() || known->isNegative() == (op == Op::max)) return prefer(a, b);
    return b_.CreateSelect(op == Op::min ? b_.CreateFCmpOLE(a, b) : b_.CreateFCmpOGE(a, b), a, b);
  }
  llvm::Type* const bits = a->getType()->getWithNewType(b_.getIntNTy(bits_of(type)));
  const Llvm one_way = b_.CreateBitCast(prefer(a, b), bits);
  const Llvm other_way = b_.CreateBitCast(prefer(b, a), bits);
  const Llvm either = b_.CreateOr(one_way, other_way);
  if (op == Op::min) return b_.CreateBitCast(either, a->getType());
  const Llvm differing_sign = b_.CreateAnd(b_.CreateXor(one_way, other_way),
                                           llvm::ConstantInt::get(bits, llvm::APInt::getSignMask(bits_of(type))));
  return b_.CreateBitCast(b_.CreateXor(either, differing_sign), a->getType());
}

/// Most terms of a minimum, a maximum or a union of bits change nothing, and looking first spares the atomic.
llvm::Value* CpuEmitter::atomic(Op combiner, Type type, Llvm address, Llvm term) {
  if (combiner != Op::min && combiner != Op::max && combiner != Op::bit_or && combiner != Op::bit_and)
    return Emitter::atomic(combiner, type, address, term);
  llvm::LoadInst* const seen =
      b_.CreateAlignedLoad(b_.getIntNTy(8 * size_of(type)), address, llvm::Align(size_of(type)));
  seen->setAtomic(llvm::AtomicOrdering::Monotonic);
  const Llvm old = from_bits(type, seen);
  const Llvm changes = b_.CreateICmpNE(to_bits(type, combine(combiner, type, old, term)), seen);
  return branch(
      changes, [&] { return Llvms{Emitter::atomic(combiner, type, address, term)}; }, [&] { return Llvms{old}; })[0];
}

void CpuEmitter::count_iterations(Llvm count) {
  if (iterations_to_poll_ == nullptr) iterations_to_poll_ = local(b_.getInt32(iterations_a_poll));
  const Llvm left = b_.CreateSub(b_.CreateLoad(b_.getInt32Ty(), iterations_to_poll_), count);
  b_.CreateStore(left, iterations_to_poll_);
  const auto poll = [&] {
    b_.CreateStore(b_.getInt32(iterations_a_poll), iterations_to_poll_);
    const Llvm should_stop = runtime_call(should_stop_symbol, b_.getInt1Ty(), {});
    llvm::cast<llvm::CallInst>(should_stop)->setOnlyAccessesInaccessibleMemory();  // so loads still leave the loop
    llvm::BasicBlock* const stop = llvm::BasicBlock::Create(b_.getContext(), "", function_);
    llvm::BasicBlock* const go_on = llvm::BasicBlock::Create(b_.getContext(), "", function_);
    b_.CreateCondBr(should_stop, stop, go_on);
    llvm::ReturnInst::Create(b_.getContext(), stop);
    b_.SetInsertPoint(go_on);
  };
  when(b_.CreateIsNeg(left), poll, /*unlikely=*/true);
}

void CpuEmitter::store_reductions() {
  std::map<std::int64_t, Llvm> outputs;
  for (const auto& [key, total] : accumulators_) {
    const Llvm part = total_of(total);
    Llvm& output = outputs[key.first];
    output = output == nullptr ? part : combine(total.combiner, total.type, output, part);
  }
  for (const auto& [index, value] : outputs)
    store(b_.CreateConstGEP1_64(b_.getInt64Ty(), function_->getArg(Task::output_words), index), value);
}

}  // namespace

void emit_for_cpu(llvm::Module& module, const LoweredTask& task, const std::string& name, MathLibrary math,
                  bool has_avx512, bool polls) {
  CpuEmitter(module, task, math, has_avx512, polls).emit_function(name);
}

}  // namespace lacuna::detail
