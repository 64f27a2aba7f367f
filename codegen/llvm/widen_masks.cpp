#include "codegen/llvm/widen_masks.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>

namespace lacuna::detail {
namespace {

bool is_mask(const llvm::Value* value) {
  return value->getType()->isVectorTy() && value->getType()->isIntOrIntVectorTy(1);
}

class MaskWidener {
 public:
  explicit MaskWidener(llvm::Function& function) : b_(function.getContext()) {
    std::vector<llvm::Instruction*> masks;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (is_mask(&instruction)) masks.push_back(&instruction);
    }
    for (llvm::Instruction* mask : masks) narrow_at_uses(*mask);
    // Only other such phis still use these.
    for (llvm::Instruction* mask : masks) {
      if (!llvm::isa<llvm::PHINode>(mask)) continue;
      mask->replaceAllUsesWith(llvm::PoisonValue::get(mask->getType()));
      mask->eraseFromParent();
    }
  }

 private:
  void narrow_at_uses(llvm::Instruction& mask) {
    llvm::DenseMap<llvm::BasicBlock*, llvm::Value*> narrowed;
    for (llvm::Use* use : llvm::to_vector(llvm::make_pointer_range(mask.uses()))) {
      auto* const user = llvm::cast<llvm::Instruction>(use->getUser());
      const bool is_local = user->getParent() == mask.getParent() && !llvm::isa<llvm::PHINode>(mask);
      if (is_local || llvm::isa<llvm::PHINode>(user)) continue;
      llvm::Value*& local = narrowed[user->getParent()];
      if (local == nullptr) {
        llvm::Value* const wide = widened(&mask);
        b_.SetInsertPoint(user->getParent()->getFirstInsertionPt());
        local = b_.CreateIsNeg(wide);
      }
      use->set(local);
    }
  }

  llvm::Value* widened(llvm::Value* mask) {
    llvm::Type* const type = mask->getType()->getWithNewBitWidth(32);
    auto* const instruction = llvm::dyn_cast<llvm::Instruction>(mask);
    if (instruction == nullptr) return b_.CreateSExt(mask, type);
    if (llvm::Value* const known = widened_.lookup(mask)) return known;
    auto* const phi = llvm::dyn_cast<llvm::PHINode>(mask);
    b_.SetInsertPoint(phi != nullptr ? phi : instruction->getNextNode());
    if (phi == nullptr) return widened_[mask] = b_.CreateSExt(mask, type);
    llvm::PHINode* const wide = b_.CreatePHI(type, phi->getNumIncomingValues());
    widened_[mask] = wide;
    for (unsigned edge = 0; edge < phi->getNumIncomingValues(); ++edge)
      wide->addIncoming(widened(phi->getIncomingValue(edge)), phi->getIncomingBlock(edge));
    return wide;
  }

  llvm::IRBuilder<> b_;
  llvm::DenseMap<llvm::Value*, llvm::Value*> widened_;
};

}  // namespace

void widen_masks(llvm::Function& function) { const MaskWidener widener(function); }

}  // namespace lacuna::detail
