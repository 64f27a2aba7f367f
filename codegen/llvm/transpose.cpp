#include "codegen/llvm/transpose.hpp"

#include <llvm/Analysis/VectorUtils.h>

namespace lacuna::detail {
namespace {

int numbers_a_block(int size, int lanes) { return std::min(16 / size, lanes); }
int bytes_of(llvm::Type* number) {
  return number->isPointerTy() ? 8 : static_cast<int>(number->getScalarSizeInBits() / 8);
}

}  // namespace

std::vector<Chunk> chunks_of(llvm::ArrayRef<std::int64_t> offsets, int size, int lanes, Gaps gaps,
                             std::int64_t cell_bytes) {
  const int most = std::min(numbers_a_block(size, lanes), 4);
  std::vector<Chunk> chunks;
  for (int index = 0; index < std::ssize(offsets); ++index) {
    const std::int64_t position = chunks.empty() ? most : (offsets[index] - chunks.back().offset) / size;
    if (position >= most || (gaps == Gaps::forbidden && position != chunks.back().count()) ||
        (cell_bytes > 0 && offsets[index] / cell_bytes != chunks.back().offset / cell_bytes)) {
      chunks.push_back({offsets[index], {index}});
    } else {
      chunks.back().members.resize(position, -1);
      chunks.back().members.push_back(index);
    }
  }
  return chunks;
}

Transposer::Transposer(llvm::IRBuilder<>& b, llvm::Type* number, int lanes, int width)
    : b_(b), number_(number), lanes_(lanes), width_(width), block_(numbers_a_block(bytes_of(number), lanes)) {}

llvm::Type* Transposer::fused_type() const {
  const int bytes = width_ * bytes_of(number_);
  if (width_ == 1) return number_;
  return bytes > 8 ? nullptr : number_->isFloatTy() ? b_.getDoubleTy() : b_.getIntNTy(8 * bytes);
}

llvm::Value* Transposer::load_piece(llvm::Value* address, int count, bool may_mask) {
  const llvm::Align alignment(bytes_of(number_));
  if (may_mask && count < width_ && fused_type() == nullptr) {
    auto* const type = llvm::FixedVectorType::get(number_, width_);
    llvm::Value* const mask =
        b_.CreateBitCast(b_.getIntN(width_, (1 << count) - 1), type->getWithNewType(b_.getInt1Ty()));
    return b_.CreateMaskedLoad(type, address, alignment, mask, llvm::Constant::getNullValue(type));
  }
  if (count == width_ && fused_type() != nullptr) return b_.CreateAlignedLoad(fused_type(), address, alignment);
  llvm::Value* piece = b_.CreateAlignedLoad(llvm::FixedVectorType::get(number_, count), address, alignment);
  // A poisoned number would spoil the whole of a fused piece.
  if (count < width_) {
    piece = b_.CreateShuffleVector(piece, llvm::Constant::getNullValue(piece->getType()),
                                   llvm::createSequentialMask(0, width_, 0));
  }
  return fused_type() != nullptr ? b_.CreateBitCast(piece, fused_type()) : piece;
}

Transposer::Vectors Transposer::to_numbers(llvm::ArrayRef<llvm::Value*> pieces) {
  const int pieces_a_block = block_ / width_;
  Vectors packs;
  for (int pack = 0; pack < width_; ++pack) {
    Vectors own;
    for (int first = pack * pieces_a_block; first < lanes_; first += block_)
      llvm::append_range(own, pieces.slice(first, pieces_a_block));
    if (fused_type() == nullptr) {
      packs.push_back(own.size() == 1 ? own[0] : llvm::concatenateVectors(b_, own));
      continue;
    }
    llvm::Value* joined = llvm::PoisonValue::get(llvm::FixedVectorType::get(fused_type(), own.size()));
    for (std::size_t index = 0; index < own.size(); ++index) joined = b_.CreateInsertElement(joined, own[index], index);
    packs.push_back(b_.CreateBitCast(joined, llvm::FixedVectorType::get(number_, lanes_)));
  }
  return deinterleave(packs);
}

/// Parts the numbers at even positions from those at odd ones, and then does the same with each half.
Transposer::Vectors Transposer::deinterleave(llvm::ArrayRef<llvm::Value*> packs) {
  if (packs.size() == 1) return {packs[0]};
  Vectors numbers(packs.size());
  for (const int parity : {0, 1}) {
    llvm::SmallVector<int> sources;
    for (int lane = 0; lane < lanes_; ++lane) {
      const int within = 2 * (lane % block_) + parity;
      sources.push_back(lane / block_ * block_ + within % block_ + within / block_ * lanes_);
    }
    Vectors half;
    for (std::size_t pack = 0; pack < packs.size(); pack += 2)
      half.push_back(b_.CreateShuffleVector(packs[pack], packs[pack + 1], sources));
    for (std::size_t index = parity; llvm::Value * number : deinterleave(half))
      numbers[std::exchange(index, index + 2)] = number;
  }
  return numbers;
}

/// The inverse of `deinterleave`.
Transposer::Vectors Transposer::to_packs(llvm::ArrayRef<llvm::Value*> numbers) {
  if (numbers.size() == 1) return {numbers[0]};
  Vectors halves[2];
  for (std::size_t index = 0; index < numbers.size(); ++index) halves[index % 2].push_back(numbers[index]);
  const Vectors evens = to_packs(halves[0]);
  const Vectors odds = to_packs(halves[1]);
  Vectors packs;
  for (std::size_t pack = 0; pack < numbers.size(); ++pack) {
    llvm::SmallVector<int> sources;
    for (int lane = 0; lane < lanes_; ++lane) {
      const int within = static_cast<int>(pack % 2) * block_ + lane % block_;
      sources.push_back(lane / block_ * block_ + within / 2 + within % 2 * lanes_);
    }
    packs.push_back(b_.CreateShuffleVector(evens[pack / 2], odds[pack / 2], sources));
  }
  return packs;
}

llvm::Value* Transposer::piece_of(llvm::ArrayRef<llvm::Value*> packs, int lane, int count) {
  const auto position = static_cast<int>(llvm::cast<llvm::ConstantInt>(position_of(b_.getInt32(lane)))->getZExtValue());
  llvm::Value* const pack = packs[position / lanes_];
  if (count == 1) return b_.CreateExtractElement(pack, position % lanes_);
  return b_.CreateShuffleVector(pack, llvm::createSequentialMask(position % lanes_, count, 0));
}

llvm::Value* Transposer::position_of(llvm::Value* lane) {
  const auto constant = [&](int number) { return llvm::ConstantInt::get(lane->getType(), number); };
  llvm::Value* const within = b_.CreateURem(lane, constant(block_));
  llvm::Value* const in_packs = b_.CreateMul(within, constant(width_));  // as if there were one block
  llvm::Value* const pack = b_.CreateUDiv(in_packs, constant(block_));
  llvm::Value* const in_pack = b_.CreateAdd(b_.CreateSub(lane, within), b_.CreateURem(in_packs, constant(block_)));
  return b_.CreateAdd(b_.CreateMul(pack, constant(lanes_)), in_pack);
}

}  // namespace lacuna::detail
