#include "codegen/llvm/ptx_compiler.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/TargetRegistry.h>

#include "codegen/llvm/code_generator.hpp"
#include "codegen/llvm/emitter.hpp"
#include "codegen/llvm/versions.hpp"

extern "C" const char lacuna_gpu_runtime_ptx[];
extern "C" const char lacuna_libdevice[];
extern "C" const std::int64_t lacuna_libdevice_size;

namespace lacuna::detail {
namespace {

/// Libdevice's functions are inlined and rid of their other targets' branches, and accesses learn their spaces early
/// enough to be optimized as such.
std::string first_passes() {
  return fmt::format("{},always-inline,globaldce,function(sroa,infer-address-spaces),", reflect_pass);
}

std::unique_ptr<llvm::TargetMachine> describe_gpu() {
  if (lacuna_libdevice_size == 0) {
    fail<DeviceError>("cannot make PTX: Lacuna was built without CUDA; install the CUDA toolkit and set LACUNA_CUDA");
  }
  register_targets();
  const auto triple = triple_argument(llvm::Triple("nvptx64-nvidia-cuda"));
  std::string complaint;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, complaint);
  if (target == nullptr) bug(complaint);
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(triple, "sm_75", "+ptx81", options, {}));
}

void link_libdevice(llvm::Module& module) {
  const auto is_missing = [](const llvm::Function& function) { return function.getName().starts_with("__nv_"); };
  if (std::ranges::none_of(module, is_missing)) return;
  const llvm::MemoryBufferRef bitcode({lacuna_libdevice, static_cast<std::size_t>(lacuna_libdevice_size)}, "libdevice");
  std::unique_ptr<llvm::Module> library = require(llvm::getLazyBitcodeModule(bitcode, module.getContext()));
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(library), llvm::Linker::LinkOnlyNeeded))
    bug("libdevice does not link");
  for (llvm::GlobalValue& value : module.global_values()) {
    if (!value.isDeclaration() && value.getName().starts_with("__"))
      value.setLinkage(llvm::GlobalValue::InternalLinkage);
  }
}

std::unique_ptr<llvm::Module> emit(const CodeGenerator& generator, const Program& program, llvm::LLVMContext& context) {
  std::unique_ptr<llvm::Module> module = generator.new_module(context);
  for (std::size_t index = 0; index < program.tasks.size(); ++index) {
    emit_for_gpu(*module, program.tasks[index], task_name(index));
  }
  upgrade_gpu_code(*module);
  link_libdevice(*module);
  return module;
}

/// Erases each piece of the text from `first` up to and including the next `last`.
void erase_all(std::string& text, std::string_view first, std::string_view last) {
  for (std::size_t at = text.find(first); at != std::string::npos; at = text.find(first, at)) {
    text.erase(at, text.find(last, at) + last.size() - at);
  }
}

/// Replaces LLVM's declarations of the runtime's functions with their definitions and header, so that the module needs
/// no linker. The functions are made private to the module, so that the driver inlines or drops each.
std::string with_runtime(std::string kernels) {
  constexpr std::string_view declaration = ".extern .func";
  if (kernels.find(declaration) == std::string::npos) return kernels;
  erase_all(kernels, declaration, ";");
  erase_all(kernels, ".version", ".address_size 64");
  std::string runtime = lacuna_gpu_runtime_ptx;
  erase_all(runtime, ".visible ", " ");
  erase_all(runtime, ".weak ", " ");
  return runtime + kernels;
}

}  // namespace

PtxCompiler::PtxCompiler(const ContextOptions& options)
    : generator_(std::make_unique<CodeGenerator>(describe_gpu(), options, first_passes())) {}

PtxCompiler::~PtxCompiler() = default;

void PtxCompiler::compile(const Program& program, Module& result) {
  llvm::LLVMContext context;
  auto [ptx, from_cache] =
      generator_->find_or_generate(*emit(*generator_, program, context), llvm::CodeGenFileType::AssemblyFile);
  result.ptx = with_runtime(std::move(ptx));
  for (std::size_t index = 0; index < program.tasks.size(); ++index) result.ptx_functions.push_back(task_name(index));
  result.is_from_disk_cache = from_cache;
}

std::string PtxCompiler::llvm_listing(const Program& program) {
  llvm::LLVMContext context;
  return generator_->listing(*emit(*generator_, program, context));
}

std::string PtxCompiler::ptx_listing(const Program& program) {
  llvm::LLVMContext context;
  return with_runtime(generator_->generate(*emit(*generator_, program, context), llvm::CodeGenFileType::AssemblyFile));
}

}  // namespace lacuna::detail
