#include <llvm/Analysis/VectorUtils.h>

#include <numbers>

#include "codegen/llvm/emitter.hpp"
#include "codegen/llvm/inline_math.hpp"

namespace lacuna::detail {
namespace {

class CpuEmitter final : public Emitter {
 public:
  CpuEmitter(llvm::Module& module, const LoweredTask& task, MathLibrary math) : Emitter(module, task), math_(math) {}
  void emit_function(const std::string& name);

 private:
  Llvm math_call(Op op, Type type, llvm::ArrayRef<Llvm> operands) override;
  Llvm whole_range_call(Op op, Type type, llvm::ArrayRef<Llvm> operands);
  Llvm library_call(Op op, Type type, llvm::ArrayRef<Llvm> operands);
  void report_fault(const Llvms& arguments) override;
  void store_reductions();

  MathLibrary math_;
};

void CpuEmitter::emit_function(const std::string& name) {
  llvm::SmallVector<llvm::Type*> parameters;
  for (const Type type : Task::argument_types) parameters.push_back(scalar_type(type));
  begin_function(name, parameters);
  for (llvm::Argument& argument : function_->args())
    values_[source_.body.arguments[argument.getArgNo()].id] = &argument;
  emit_region(source_.body);
  store_reductions();
  b_.CreateRetVoid();
}

/// Only the lanes that need the library take its answer, so that no lane's result depends on another.
llvm::Value* CpuEmitter::math_call(Op op, Type type, llvm::ArrayRef<Llvm> operands) {
  const bool can_inline = type == Type::f32 && math_.instructions != MathLibrary::Instructions::sse2;
  const std::optional<InlineMath> quick = can_inline ? emit_inline_math(b_, op, operands[0]) : std::nullopt;
  if (!quick) return whole_range_call(op, type, operands);
  const Llvm is_valid = quick->is_valid->getType()->isVectorTy() ? all(quick->is_valid) : quick->is_valid;
  const auto mend = [&] {
    return Llvms{b_.CreateSelect(quick->is_valid, quick->value, whole_range_call(op, type, operands))};
  };
  return branch(b_.CreateNot(is_valid), mend, [&] { return Llvms{quick->value}; }, /*unlikely=*/true)[0];
}

/// SLEEF's log1p, sinh and cosh overflow before their results do. That far out, simpler formulas are exact to rounding.
llvm::Value* CpuEmitter::whole_range_call(Op op, Type type, llvm::ArrayRef<Llvm> operands) {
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
  llvm::cast<llvm::CallInst>(call(report_fault_symbol, b_.getVoidTy(), all))->addFnAttr(llvm::Attribute::Cold);
}

void CpuEmitter::store_reductions() {
  for (const auto& [index, total] : accumulators_) {
    Llvm value = b_.CreateLoad(total.slot->getAllocatedType(), total.slot);
    for (int half = lanes_ / 2; half >= 1; half /= 2) {
      value = combine(total.combiner, total.type, b_.CreateShuffleVector(value, llvm::createSequentialMask(0, half, 0)),
                      b_.CreateShuffleVector(value, llvm::createSequentialMask(half, half, 0)));
    }
    if (lanes_ > 1) value = b_.CreateExtractElement(value, std::uint64_t{0});
    store(b_.CreateConstGEP1_64(b_.getInt64Ty(), function_->getArg(Task::output_words), index), value);
  }
}

}  // namespace

void emit_for_cpu(llvm::Module& module, const LoweredTask& task, const std::string& name, MathLibrary math) {
  CpuEmitter(module, task, math).emit_function(name);
}

}  // namespace lacuna::detail
