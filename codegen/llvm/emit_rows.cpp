// Accesses in which the lanes' numbers lie close enough together to move as whole vectors, with shuffles in between.
#include <llvm/Analysis/VectorUtils.h>

#include "codegen/llvm/emitter.hpp"

namespace lacuna::detail {

/// The numbers from one lane's address to the next lane's, or 0 if shuffles would cost more than a load for each lane.
int Emitter::interleaving_of(const Places& places) const {
  const std::int64_t stride = shape(places.address).stride;
  const int size = size_of(places.type);
  if (places.type == Type::boolean || shape(places.address).varying || stride % size != 0) return 0;
  const int most = has_avx512_ || size <= 2 ? 4 : 2;
  return stride >= 2 * size && stride <= most * size ? static_cast<int>(stride / size) : 0;
}

/// Every lane must be active. Nothing is read beyond the last lane's last number.
std::optional<Emitter::Llvms> Emitter::load_interleaved(const Places& places) {
  const int step = interleaving_of(places);
  const int size = size_of(places.type);
  if (step == 0 || (places.offsets.back() - places.offsets.front()) / size >= step) return std::nullopt;
  const auto position_of = [&](std::int64_t offset) {
    return static_cast<int>(offset - places.offsets.front()) / size;
  };
  const int needed = (lanes_ - 1) * step + position_of(places.offsets.back()) + 1;
  Llvm mask = nullptr;
  if (needed < lanes_ * step) {
    if (!can_mask(places.type)) return std::nullopt;
    llvm::SmallVector<llvm::Constant*> is_needed(lanes_ * step, b_.getFalse());
    std::fill_n(is_needed.begin(), needed, b_.getTrue());
    mask = llvm::ConstantVector::get(is_needed);
  }
  const Llvm all =
      load(places.type, plus_bytes(b_, scalar(places.address), places.offsets.front()), lanes_ * step, mask);
  Llvms results;
  for (const std::int64_t offset : places.offsets)
    results.push_back(b_.CreateShuffleVector(all, llvm::createStrideMask(position_of(offset), step, lanes_)));
  return results;
}

/// Every lane must be active. Gives false, and stores nothing, unless the lanes' numbers leave no gaps.
bool Emitter::store_interleaved(const Places& places, std::span<const ir::Value> values) {
  const int step = interleaving_of(places);
  if (step != std::ssize(values) || places.offsets.back() - places.offsets.front() != (step - 1) * size_of(places.type))
    return false;
  Llvms numbers;
  for (const ir::Value value : values) numbers.push_back(vector(value));
  store(plus_bytes(b_, scalar(places.address), places.offsets.front()),
        b_.CreateShuffleVector(llvm::concatenateVectors(b_, numbers), llvm::createInterleaveMask(lanes_, step)));
  return true;
}

/// Where the lanes' indices count up more slowly than the lanes, as `k / 2` does, one short row holds all their
/// numbers. Gives null for any other address.
llvm::Value* Emitter::gather_from_row(const Places& places, Llvm mask) {
  const Instruction* const step = defined_by_[places.address.id];
  const int size = size_of(places.type);
  const bool can_permute = has_avx512_ ? size >= 4 && lanes_ * size <= 64 : size == 4 && lanes_ == simd_lanes;
  if (!can_permute || step == nullptr || step->op != Op::element || step->attributes.immediate != size ||
      !shape(step->operands[0]).is_uniform())
    return nullptr;
  const Instruction* const quotient = defined_by_[step->operands[1].id];
  if (quotient == nullptr || (quotient->op != Op::divide && quotient->op != Op::shift_right) ||
      shape(quotient->operands[0]) != passes::LaneShape{false, 1})
    return nullptr;
  const auto* const divisor = llvm::dyn_cast<llvm::ConstantInt>(scalar(quotient->operands[1]));
  constexpr int largest_divisor = 1 << 20;  // so that a dividend that wraps around gives an index far out of range
  if (divisor == nullptr || divisor->isZero() || divisor->getValue().ugt(largest_divisor)) return nullptr;

  const Llvm indices = vector(quotient->result());
  const Llvm first = b_.CreateExtractElement(indices, std::uint64_t{0});
  const Llvm steps = b_.CreateSub(indices, b_.CreateVectorSplat(lanes_, first));
  const auto permute_row = [&] {
    const Llvm last_lane = b_.CreateSub(
        b_.getInt32(31),
        b_.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz, b_.CreateZExt(lane_bits(mask), b_.getInt32Ty()), b_.getTrue()));
    const Llvm last_step = b_.CreateVectorSplat(lanes_, b_.CreateExtractElement(steps, last_lane));
    const Llvm is_needed = b_.CreateICmpSLE(b_.CreateStepVector(steps->getType()), last_step);
    const Llvm row = load(places.type, element(*step, scalar(step->operands[0]), first), lanes_, is_needed);
    const Llvm sources = b_.CreateIntCast(steps, steps->getType()->getWithNewBitWidth(8 * size), /*isSigned=*/false);
    Llvm result = llvm::PoisonValue::get(row->getType());
    for (int lane = 0; lane < lanes_; ++lane)  // LLVM makes one permutation of this
      result =
          b_.CreateInsertElement(result, b_.CreateExtractElement(row, b_.CreateExtractElement(sources, lane)), lane);
    return blend(mask, {result}, llvm::Constant::getNullValue(result->getType()));
  };
  if (mask == nullptr) return permute_row()[0];
  return branch(b_.CreateExtractElement(mask, std::uint64_t{0}), permute_row, [&] { return gather(places, mask); })[0];
}

}  // namespace lacuna::detail
