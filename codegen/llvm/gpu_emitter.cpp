#include "codegen/llvm/gpu_emitter.hpp"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include "core/fail.hpp"
#include "runtime/module/gpu_records.hpp"

namespace lacuna::detail {
namespace {

using ir::Reach;
namespace Intrinsic = llvm::Intrinsic;

constexpr unsigned global_space = 1;
constexpr unsigned shared_space = 3;
constexpr std::size_t word_bytes = 8;

/// Whether a branch is better as straight code in which only the stores are conditional. The loads of later tiles can
/// then start before the loads of this tile have arrived, which lets a sweep fill the memory bus.
bool is_worth_predicating(const ir::Instruction& branch) {
  constexpr std::size_t most_instructions = 256;
  const auto is_harmless = [](const ir::Instruction& each) {
    if (each.op == Op::read || each.op == Op::write) return each.attributes.reach == Reach::whole_row;
    return each.op == Op::reduce || (ir::info(each.op).effect == ir::Effect::none && !ir::is_transcendental(each.op));
  };
  const std::vector<ir::Instruction>& body = branch.regions[0].body;
  return branch.results.empty() && branch.regions[1].body.empty() && body.size() <= most_instructions &&
         std::ranges::all_of(body, is_harmless);
}

/// Left alone, ptxas saves registers so that a multiprocessor can hold many threads. That suits a light kernel, which
/// mostly waits for memory. But it spills most of a heavy one, and starts the loads of an unrolled sweep a few at a
/// time. It also spills a little of a search, which keeps its place in several loops. Those ask for fewer blocks, and
/// so get more registers.
std::optional<int> fewest_resident_blocks(const LoweredTask& task) {
  constexpr int threads_for_a_sweep = 512;
  if (task.gpu->is_unrolled) return threads_for_a_sweep / task.gpu->threads;
  constexpr int most_light_words = 256;
  int words = 0;  // of all the values that the kernel computes
  bool scatters = false;
  bool searches = false;
  ir::walk(task.function.body, [&](const ir::Instruction& each) {
    scatters |= each.op == Op::update;
    searches |= each.op == Op::while_ || (each.op == Op::for_ && each.attributes.passive);
    if (each.op == Op::constant || each.op == Op::parameter) return;
    for (const ir::Value result : each.results) words += size_of(task.function.type(result)) > 4 ? 2 : 1;
  });
  return scatters || searches || words > most_light_words ? std::optional(1) : std::nullopt;
}

}  // namespace

void emit_for_gpu(llvm::Module& module, const LoweredTask& task, const std::string& name) {
  GpuEmitter(module, task).emit_function(name);
}

GpuEmitter::GpuEmitter(llvm::Module& module, const LoweredTask& task) : Emitter(module, task), task_(task) {
  cache_slots_ = 1;
}

void GpuEmitter::emit_function(const std::string& name) {
  const std::size_t words = sizeof(GpuLaunchHead) / word_bytes + task_.inputs.size();
  begin_function(name, llvm::ArrayType::get(b_.getInt64Ty(), words));
  function_->setCallingConv(llvm::CallingConv::PTX_Kernel);
  annotate("maxntidx", task_.gpu->threads);
  if (const std::optional<int> blocks = fewest_resident_blocks(task_)) annotate("minctasm", *blocks);

  const auto special = [&](Intrinsic::ID which) { return b_.CreateIntrinsic(b_.getInt32Ty(), which, {}); };
  block_ = b_.CreateZExt(special(Intrinsic::nvvm_read_ptx_sreg_ctaid_x), b_.getInt64Ty());
  blocks_ = b_.CreateZExt(special(Intrinsic::nvvm_read_ptx_sreg_nctaid_x), b_.getInt64Ty());
  thread_ = special(Intrinsic::nvvm_read_ptx_sreg_tid_x);
  // Asking the launch's record on each turn of a loop would be a trip to the second-level cache.
  has_faulted_ = local(b_.getInt8(0));
  const Llvm raised =
      b_.CreatePtrAdd(parameter(offsetof(GpuLaunchHead, fault)), b_.getInt64(offsetof(GpuFault, raised)));
  store(has_faulted_, b_.CreateIsNotNull(load(Type::u32, raised, 1)));
  const Llvm dice = local(b_.getInt32(0));
  store(dice,
        b_.CreateAdd(b_.CreateMul(b_.CreateTrunc(block_, b_.getInt32Ty()), b_.getInt32(task_.gpu->threads)), thread_));
  bind(source_.body.arguments, {block_, blocks_, thread_, shared_memory(task_.gpu->shared_bytes),
                                parameter(offsetof(GpuLaunchHead, locals)), has_faulted_, dice});
  emit_region(source_.body);
  finish_block();
  b_.CreateRetVoid();
}

void GpuEmitter::annotate(std::string_view key, int value) {
  llvm::Metadata* parts[] = {llvm::ValueAsMetadata::get(function_), llvm::MDString::get(b_.getContext(), key),
                             llvm::ConstantAsMetadata::get(b_.getInt32(value))};
  module_.getOrInsertNamedMetadata("nvvm.annotations")->addOperand(llvm::MDNode::get(b_.getContext(), parts));
}

llvm::Value* GpuEmitter::parameter(std::size_t offset, Type type) {
  const Llvm word = b_.CreateExtractValue(function_->getArg(0), offset / word_bytes);
  if (type == Type::address)
    return b_.CreateAddrSpaceCast(b_.CreateIntToPtr(word, b_.getPtrTy(global_space)), b_.getPtrTy());
  return b_.CreateBitCast(b_.CreateTrunc(word, b_.getIntNTy(bits_of(type))), scalar_type(type));
}

llvm::Value* GpuEmitter::shared_memory(std::int64_t bytes) {
  if (bytes == 0) return llvm::PoisonValue::get(b_.getPtrTy());
  llvm::Type* type = llvm::ArrayType::get(b_.getInt8Ty(), bytes);
  auto* memory = new llvm::GlobalVariable(module_, type, /*isConstant=*/false, llvm::GlobalValue::InternalLinkage,
                                          llvm::UndefValue::get(type), function_->getName() + "_shared", nullptr,
                                          llvm::GlobalValue::NotThreadLocal, shared_space);
  memory->setAlignment(llvm::Align(word_bytes));
  return b_.CreateAddrSpaceCast(memory, b_.getPtrTy());
}

void GpuEmitter::emit(const Instruction& instruction) {
  const auto define = [&](Llvm result) { bind(instruction.results, result); };
  const Reach reach = instruction.attributes.reach;
  switch (instruction.op) {
    case Op::parameter:
      return define(parameter(sizeof(GpuLaunchHead) + instruction.attributes.immediate * word_bytes,
                              source_.type(instruction.result())));
    case Op::barrier: return barrier();
    case Op::if_:
      if (!is_worth_predicating(instruction)) break;
      emit_under(scalar(instruction.operands[0]), instruction.regions[0], {}, {});
      return;
    case Op::call:
      if (const Llvm result = warp_call(instruction)) return define(result);
      break;
    case Op::update:
      // Shared memory keeps subnormal numbers by itself.
      if (reach != Reach::on_chip || instruction.attributes.combiner != Op::add) break;
      return when(scalar(instruction.operands[1]),
                  [&] { add_atomically(scalar(instruction.operands[0]), scalar(instruction.operands[2])); });
    case Op::write:
      if (instruction.attributes.immediate > 0) return emit_vector_write(instruction);
      if (mask_ == nullptr) break;
      return emit_predicated_write(instruction);
    case Op::read:
      if (instruction.attributes.immediate > 0) return bind(instruction.results, emit_vector_read(instruction));
      if (reach == Reach::active_lanes || reach == Reach::whole_row) break;
      if (scalar(instruction.operands[1]) != b_.getTrue()) bug("a read of a changing word has a condition");
      return define(strong_load(source_.type(instruction.result()), scalar(instruction.operands[0]), reach));
    default: break;
  }
  Emitter::emit(instruction);
}

/// LLVM would turn a conditional store back into a branch, and sink the loads into it.
void GpuEmitter::emit_predicated_write(const Instruction& write) {
  const Type type = source_.type(write.operands[2]);
  const int bits = 8 * size_of(type);
  const Llvm value = b_.CreateZExt(b_.CreateBitCast(scalar(write.operands[2]), b_.getIntNTy(bits_of(type))),
                                   b_.getIntNTy(std::max(bits, 16)));
  const Llvm address = b_.CreateAddrSpaceCast(scalar(write.operands[0]), b_.getPtrTy(global_space));
  const char* constraints = bits == 64 ? "b,l,l" : bits == 32 ? "b,l,r" : "b,l,h";
  assembly(fmt::format("@$0 st.global.b{} [$1], $2;", bits), constraints, b_.getVoidTy(),
           {b_.CreateAnd(mask_, scalar(write.operands[1])), address, value});
}

llvm::Value* GpuEmitter::assembly(std::string_view text, std::string_view constraints, llvm::Type* result,
                                  llvm::ArrayRef<Llvm> operands) {
  llvm::SmallVector<llvm::Type*> types;
  for (const Llvm operand : operands) types.push_back(operand->getType());
  llvm::FunctionType* type = llvm::FunctionType::get(result, types, false);
  return b_.CreateCall(llvm::InlineAsm::get(type, text, fmt::format("{},~{{memory}}", constraints), true), operands);
}

/// LLVM's atomic loads have the whole system as their scope, which costs more than the scope of one GPU.
llvm::Value* GpuEmitter::strong_load(Type type, Llvm address, Reach reach) {
  if (reach == Reach::on_chip) return b_.CreateLoad(scalar_type(type), address, /*isVolatile=*/true);
  const int bits = 8 * size_of(type);
  const std::string text =
      fmt::format("ld.{}.gpu.global.u{} $0, [$1];", reach == Reach::shared ? "acquire" : "relaxed", bits);
  const Llvm word = assembly(text, bits == 64 ? "=l,l" : "=r,l", b_.getIntNTy(std::max(bits, 32)),
                             b_.CreateAddrSpaceCast(address, b_.getPtrTy(global_space)));
  return b_.CreateBitCast(b_.CreateTrunc(word, b_.getIntNTy(bits)), scalar_type(type));
}

/// Every address that is stored in memory points into the global space.
llvm::Value* GpuEmitter::load(Type type, Llvm address, int count, Llvm mask) {
  if (type != Type::address) return Emitter::load(type, address, count, mask);
  llvm::Type* global = b_.getPtrTy(global_space);
  const bool is_variable = llvm::isa<llvm::AllocaInst>(address->stripPointerCasts());
  const Llvm value = is_variable ? b_.CreateAddrSpaceCast(b_.CreateLoad(b_.getPtrTy(), address), global)
                                 : b_.CreateLoad(global, address);
  return b_.CreateAddrSpaceCast(value, b_.getPtrTy());
}

llvm::Value* GpuEmitter::math_call(Op op, Type type, llvm::ArrayRef<Llvm> operands) {
  return call(fmt::format("__nv_{}{}", ir::info(op).name, type == Type::f32 ? "f" : ""), scalar_type(type), operands);
}

/// PTX has a minimum that keeps NaN only for floats, and only from sm_80 on.
llvm::Value* GpuEmitter::float_operation(Op op, Type type, llvm::ArrayRef<Llvm> operands) {
  if (op != Op::min && op != Op::max) return Emitter::float_operation(op, type, operands);
  const Llvm a = operands[0];
  const Llvm b = operands[1];
  const auto bits = [&](Llvm value) { return b_.CreateBitCast(value, b_.getIntNTy(bits_of(type))); };
  const Llvm of_equals =
      b_.CreateBinOp(op == Op::min ? llvm::Instruction::Or : llvm::Instruction::And, bits(a), bits(b));
  const Llvm ordered = b_.CreateSelect(op == Op::min ? b_.CreateFCmpOLT(a, b) : b_.CreateFCmpOGT(a, b), a, b);
  const Llvm signed_zero = b_.CreateSelect(b_.CreateFCmpOEQ(a, b), b_.CreateBitCast(of_equals, a->getType()), ordered);
  return b_.CreateSelect(b_.CreateFCmpUNO(a, a), a, signed_zero);
}

/// Null unless the function is one instruction.
llvm::Value* GpuEmitter::warp_call(const Instruction& call) {
  const Llvms in = shaped_like(call.operands, call.operands);
  const auto intrinsic = [&](Intrinsic::ID which) { return b_.CreateIntrinsic(which, {}, in); };
  switch (static_cast<RuntimeFunction>(call.attributes.immediate)) {
    case RuntimeFunction::active_mask: return intrinsic(Intrinsic::nvvm_activemask);
    case RuntimeFunction::ballot: return intrinsic(Intrinsic::nvvm_vote_ballot_sync);
    case RuntimeFunction::shuffle: return shuffle(Intrinsic::nvvm_shfl_sync_idx_i32, in[0], in[1], in[2]);
    case RuntimeFunction::match_any:
      return intrinsic(in[1]->getType()->isIntegerTy(64) ? Intrinsic::nvvm_match_any_sync_i64
                                                         : Intrinsic::nvvm_match_any_sync_i32);
    default: return nullptr;
  }
}

/// The instruction moves 32 bits.
llvm::Value* GpuEmitter::shuffle(Intrinsic::ID kind, Llvm mask, Llvm number, Llvm lane) {
  constexpr int last_lane = 31;
  const auto move = [&](Llvm word) { return b_.CreateIntrinsic(kind, {}, {mask, word, lane, b_.getInt32(last_lane)}); };
  llvm::Type* const type = number->getType();
  if (type->getScalarSizeInBits() <= 32)
    return b_.CreateTruncOrBitCast(move(b_.CreateZExtOrBitCast(number, b_.getInt32Ty())), type);
  Llvm halves = b_.CreateBitCast(number, llvm::FixedVectorType::get(b_.getInt32Ty(), 2));
  for (const int half : {0, 1})
    halves = b_.CreateInsertElement(halves, move(b_.CreateExtractElement(halves, half)), half);
  return b_.CreateBitCast(halves, type);
}

void GpuEmitter::report_fault(const Llvms& arguments) {
  Llvms all{parameter(offsetof(GpuLaunchHead, fault)), parameter(offsetof(GpuLaunchHead, faults_raised))};
  all.append(arguments);
  store(has_faulted_, b_.getTrue());
  llvm::cast<llvm::CallInst>(call(report_fault_symbol, b_.getVoidTy(), all))->addFnAttr(llvm::Attribute::Cold);
}

}  // namespace lacuna::detail
