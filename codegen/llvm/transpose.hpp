// Turns a few neighbouring numbers of each lane into one vector for each number, and back.
//
// Memory holds a lane's numbers side by side, as in `x0 y0 z0 w0`, while the code computes on `x0 x1 ... x7`. Moving
// each number alone takes 32 loads for 8 such elements. Moving each lane's numbers as one short vector takes 8 loads
// and 8 shuffles. The shuffles stay within blocks of 16 bytes, where every processor has them as one instruction:
//
//     loaded   x0 y0 z0 w0 | x4 y4 z4 w4      x0 z0 x1 z1 | x4 z4 x5 z5      x0 x1 x2 x3 | x4 x5 x6 x7
//              x1 y1 z1 w1 | x5 y5 z5 w5  =>  y0 w0 y1 w1 | y4 w4 y5 w5  =>  y0 y1 y2 y3 | y4 y5 y6 y7
//              ...                            ...                            ...
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace lacuna::detail {

/// Numbers that lie close enough together in memory to move as one short vector.
struct Chunk {
  std::int64_t offset;  ///< in bytes, of the first
  /// For each number from the first to the last: its position in the list of offsets, or -1 if it is not listed.
  llvm::SmallVector<int, 4> members;

  [[nodiscard]] int count() const { return static_cast<int>(members.size()); }
  /// The count, rounded up to a power of two.
  [[nodiscard]] int width() const { return static_cast<int>(llvm::PowerOf2Ceil(members.size())); }
};

enum class Gaps { allowed, forbidden };

/// Divides increasing offsets of numbers of `size` bytes into chunks. If `cell_bytes` is given, no chunk crosses a
/// multiple of it.
std::vector<Chunk> chunks_of(llvm::ArrayRef<std::int64_t> offsets, int size, int lanes, Gaps gaps,
                             std::int64_t cell_bytes = 0);

inline llvm::Value* plus_bytes(llvm::IRBuilder<>& b, llvm::Value* address, std::int64_t bytes) {
  return bytes == 0 ? address : b.CreatePtrAdd(address, b.getInt64(bytes));
}

/// For chunks of one width. A *piece* is one lane's chunk, and a *pack* is a whole vector of pieces.
class Transposer {
 public:
  using Vectors = llvm::SmallVector<llvm::Value*, 4>;

  Transposer(llvm::IRBuilder<>& b, llvm::Type* number, int lanes, int width);

  /// Loads a piece, of which only the first `count` numbers are read: with a mask, if those are cheap.
  llvm::Value* load_piece(llvm::Value* address, int count, bool may_mask);
  /// From a piece for each lane to a vector for each of the chunk's numbers.
  Vectors to_numbers(llvm::ArrayRef<llvm::Value*> pieces);

  /// From a vector for each of the chunk's numbers to packs.
  Vectors to_packs(llvm::ArrayRef<llvm::Value*> numbers);
  /// The first `count` numbers of a lane's piece.
  llvm::Value* piece_of(llvm::ArrayRef<llvm::Value*> packs, int lane, int count);
  /// Where a lane's piece starts, in numbers, if the packs are stored one after another.
  llvm::Value* position_of(llvm::Value* lane);

 private:
  Vectors deinterleave(llvm::ArrayRef<llvm::Value*> packs);
  /// The type in which a piece of up to 8 bytes moves as one number, or null.
  [[nodiscard]] llvm::Type* fused_type() const;

  llvm::IRBuilder<>& b_;
  llvm::Type* number_;
  int lanes_;
  int width_;
  int block_;  // the numbers in 16 bytes, or in a whole vector if that is less
};

}  // namespace lacuna::detail
