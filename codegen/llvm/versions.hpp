// What differs between the releases of LLVM that Lacuna builds with, 19 to 22.
#pragma once

#include <llvm/CodeGen/Passes.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/AutoUpgrade.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

namespace lacuna::detail {

#if LLVM_VERSION_MAJOR >= 20
using GeneratingMachine = llvm::TargetMachine;
#else
using GeneratingMachine = llvm::LLVMTargetMachine;
#endif

#if LLVM_VERSION_MAJOR >= 21
inline constexpr const char* reflect_pass = "nvvm-reflect";
inline llvm::AnalysisID machine_sinking_pass() { return &llvm::MachineSinkingLegacyID; }
inline llvm::Triple triple_argument(const llvm::Triple& triple) { return triple; }
#else
inline constexpr const char* reflect_pass = "function(nvvm-reflect)";
inline llvm::AnalysisID machine_sinking_pass() { return &llvm::MachineSinkingID; }
inline std::string triple_argument(const llvm::Triple& triple) { return triple.str(); }
#endif

/// GPU code is emitted with the barriers and annotations of LLVM 19. Later releases translate those into their own.
inline void upgrade_gpu_code(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) llvm::UpgradeCallsToIntrinsic(&function);
#if LLVM_VERSION_MAJOR >= 21
  llvm::UpgradeNVVMAnnotations(module);
#endif
}

}  // namespace lacuna::detail
