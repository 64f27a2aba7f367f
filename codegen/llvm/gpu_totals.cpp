// How a kernel ends on a GPU. Each block adds up its threads' totals, and the last block to finish adds up the blocks'.
// The order of the additions depends on the size of the grid alone, so a reduction has the same bits on every run.

#include <llvm/IR/IntrinsicsNVPTX.h>

#include "codegen/llvm/gpu_emitter.hpp"
#include "runtime/module/gpu_records.hpp"
#include "runtime/values/evaluate.hpp"

namespace lacuna::detail {
namespace {

using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;

constexpr int warp = 32;

Type widened(Type type) { return is_float(type) ? Type::f64 : is_signed(type) ? Type::i64 : Type::u64; }

}  // namespace

/// A thread that runs a whole loop has too many terms for a float.
Type GpuEmitter::total_type(Type type) const { return task_.gpu->is_alone && type == Type::f32 ? Type::f64 : type; }

void GpuEmitter::barrier() { call("llvm.nvvm.barrier0", b_.getVoidTy(), {}); }

void GpuEmitter::fence() { b_.CreateIntrinsic(b_.getVoidTy(), llvm::Intrinsic::nvvm_membar_gl, {}); }

/// For one thread of each block. Gives whether the block was the last.
llvm::Value* GpuEmitter::count_finished_block() {
  const Llvm counter = parameter(offsetof(GpuLaunchHead, blocks_finished));
  const Llvm before =
      b_.CreateAtomicRMW(AtomicRMWInst::Add, counter, b_.getInt32(1), llvm::Align(4), AtomicOrdering::Monotonic);
  const Llvm is_last = b_.CreateICmpEQ(b_.CreateZExt(before, b_.getInt64Ty()), b_.CreateSub(blocks_, b_.getInt64(1)));
  when(is_last, [&] { b_.CreateStore(b_.getInt32(0), counter, /*isVolatile=*/true); });
  return is_last;
}

void GpuEmitter::finish_block() {
  const int outputs = task_.kind == Task::Kind::serial ? 0 : static_cast<int>(task_.outputs.size());
  if (outputs == 0) return;

  const Llvm leads = b_.CreateIsNull(thread_);
  const Llvm scratch = shared_memory(8 * GpuTask::most_threads / warp);
  for (int index = 0; index < outputs; ++index) {
    const Type type = widened(task_.outputs[index].type);
    const Llvm total = block_total(task_.outputs[index].combiner, type, own_total(index, type), scratch);
    when(leads, [&] { store(partial_address(index, block_), total); });
  }
  const auto publish = [&] {
    fence();
    const Llvm is_last = count_finished_block();
    fence();
    return Llvms{b_.CreateZExt(is_last, b_.getInt32Ty())};
  };
  const Llvm vote = branch(leads, publish, [&] { return Llvms{b_.getInt32(0)}; })[0];

  when(b_.CreateIsNotNull(call("llvm.nvvm.barrier0.or", b_.getInt32Ty(), vote)), [&] {
    const Llvm locals = parameter(offsetof(GpuLaunchHead, locals));
    for (int index = 0; index < outputs; ++index) {
      const Output& output = task_.outputs[index];
      const Type type = widened(output.type);
      const Llvm total = block_total(output.combiner, type, sum_of_partials(index, type), scratch);
      const Llvm local = b_.CreateConstGEP1_64(b_.getInt64Ty(), locals, output.local);
      when(leads, [&] { store(local, cast(type, output.type, total)); });
    }
  });
}

llvm::Value* GpuEmitter::own_total(int output, Type type) {
  const auto found = accumulators_.find({output, 1});
  if (found == accumulators_.end()) {
    const Output& unused = task_.outputs[output];
    return cast(unused.type, type, constant(unused.type, identity_of(unused.combiner, unused.type)));
  }
  const Accumulator& total = found->second;
  return cast(total.type, type, b_.CreateLoad(total.slot->getAllocatedType(), total.slot));
}

llvm::Value* GpuEmitter::partial_address(int output, Llvm block) {
  const Llvm position = b_.CreateAdd(b_.CreateMul(blocks_, b_.getInt64(output)), block);
  return b_.CreateGEP(b_.getInt64Ty(), parameter(offsetof(GpuLaunchHead, partial_totals)), position);
}

/// Combines this thread's share of the blocks' totals.
llvm::Value* GpuEmitter::sum_of_partials(int output, Type type) {
  const Op combiner = task_.outputs[output].combiner;
  const auto add_next = [&](Llvms& now) {
    now[1] = combine(combiner, type, now[1], strong_load(type, partial_address(output, now[0]), ir::Reach::watched));
    now[0] = b_.CreateAdd(now[0], b_.getInt64(task_.gpu->threads));
  };
  const Llvms start{b_.CreateZExt(thread_, b_.getInt64Ty()), constant(type, identity_of(combiner, type))};
  return loop(start, [&](Llvms& now) { return b_.CreateICmpSLT(now[0], blocks_); }, add_next)[1];
}

/// Combines a 64-bit value of every thread of the block. The first thread gets the result.
llvm::Value* GpuEmitter::block_total(Op combiner, Type type, Llvm value, Llvm scratch) {
  if (task_.gpu->is_alone) return value;
  for (int distance = warp / 2; distance > 0; distance /= 2) {
    const Llvm other = shuffle(llvm::Intrinsic::nvvm_shfl_sync_bfly_i32, b_.getInt32(-1), value, b_.getInt32(distance));
    value = combine(combiner, type, value, other);
  }

  const auto slot = [&](Llvm index) { return b_.CreateGEP(b_.getInt64Ty(), scratch, index); };
  when(b_.CreateIsNull(b_.CreateURem(thread_, b_.getInt32(warp))),
       [&] { store(slot(b_.CreateUDiv(thread_, b_.getInt32(warp))), value); });
  barrier();
  for (int other = 1; other < task_.gpu->threads / warp; ++other) {
    value = combine(combiner, type, value, load(type, slot(b_.getInt32(other)), 1));
  }
  barrier();
  return value;
}

}  // namespace lacuna::detail
