#include "codegen/llvm/code_generator.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

#include "codegen/llvm/versions.hpp"
#include "codegen/llvm/widen_masks.hpp"

namespace lacuna::detail {
namespace {

/// The code arrives vectorized and mostly tidy, so a short pipeline does what LLVM's standard ones would, far sooner.
constexpr const char* pipeline =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),loop(indvars,loop-unroll-full),"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),adce)";

/// As TargetMachine::addPassesToEmitFile, which gives true if it fails. On x86 it leaves out two passes that take a
/// sixth of the time, and gain nothing on a processor that reorders instructions itself.
bool add_code_generation(llvm::TargetMachine& machine, llvm::legacy::PassManager& passes,
                         llvm::raw_pwrite_stream& stream, llvm::CodeGenFileType kind) {
  if (!machine.getTargetTriple().isX86()) return machine.addPassesToEmitFile(passes, stream, nullptr, kind);
  auto& generator = static_cast<GeneratingMachine&>(machine);
  // The manager owns its passes.
  llvm::TargetPassConfig* const configuration = generator.createPassConfig(passes);
  auto* const module_info = new llvm::MachineModuleInfoWrapperPass(&generator);
  passes.add(configuration);
  passes.add(module_info);
  configuration->setDisableVerify(true);
  configuration->disablePass(machine_sinking_pass());
  configuration->disablePass(&llvm::PostRASchedulerID);
  if (configuration->addISelPasses()) return true;
  configuration->addMachinePasses();
  configuration->setInitialized();
  return generator.addAsmPrinter(passes, stream, nullptr, kind, module_info->getMMI().getContext());
}

/// LLVM numbers the calls in its comments by a count for the whole process, which would make equal code differ, and
/// miss the driver's own cache.
std::string without_comments(llvm::StringRef ptx) {
  std::string result;
  for (const llvm::StringRef line : llvm::split(ptx, '\n')) {
    const llvm::StringRef code = line.split("//").first.rtrim();
    if (!code.empty()) result.append(code).push_back('\n');
  }
  return result;
}

}  // namespace

void register_targets() {
  static const bool failed = [] {
    // Sinking would move a long sum past every check between its terms, and so keep all those terms in memory. This
    // copy of LLVM is hidden, so its options are ours alone.
    llvm::cl::getRegisteredOptions().at("instcombine-code-sinking")->addOccurrence(0, "", "false");
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    return llvm::InitializeNativeTarget() || llvm::InitializeNativeTargetAsmPrinter();
  }();
  if (failed) fail<Error>("this build of LLVM cannot generate code for this processor");
}

CodeGenerator::CodeGenerator(std::unique_ptr<llvm::TargetMachine> machine, const ContextOptions& options,
                             std::string first_passes)
    : machine_(std::move(machine)), pipeline_(std::move(first_passes) + pipeline) {
  if (!options.cache_folder.empty()) disk_cache_.emplace(options.cache_folder, options.cache_limit);
}

std::unique_ptr<llvm::Module> CodeGenerator::new_module(llvm::LLVMContext& context) const {
  auto module = std::make_unique<llvm::Module>("kernel", context);
  module->setDataLayout(machine_->createDataLayout());
  module->setTargetTriple(triple_argument(machine_->getTargetTriple()));
  return module;
}

void CodeGenerator::optimize(llvm::Module& module) const {
  std::string complaint;
  llvm::raw_string_ostream stream(complaint);
  if (llvm::verifyModule(module, &stream)) bug(complaint);

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(machine_.get());
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  llvm::ModulePassManager passes;
  require(builder.parsePassPipeline(passes, pipeline_));
  passes.run(module, modules);
  if (machine_->getTargetTriple().isX86() && !machine_->getMCSubtargetInfo()->checkFeatures("+avx512f"))
    llvm::for_each(module, widen_masks);
}

/// Everything that decides the object code of a module that is not yet optimized.
std::string CodeGenerator::recipe_of(const llvm::Module& module) const {
  const llvm::TargetMachine& machine = *machine_;
  std::string recipe =
      fmt::format("Lacuna {}\nLLVM {}\n{}\n{}\n{}\n{} {} {} {}\n", LACUNA_VERSION, LLVM_VERSION_STRING, pipeline_,
                  machine.getTargetCPU().str(), machine.getTargetFeatureString().str(),
                  fmt::underlying(machine.getOptLevel()), fmt::underlying(machine.getRelocationModel()),
                  fmt::underlying(machine.getCodeModel()), fmt::underlying(machine.Options.AllowFPOpFusion));
  llvm::raw_string_ostream stream(recipe);
  llvm::WriteBitcodeToFile(module, stream);
  return recipe;
}

std::string CodeGenerator::generate(llvm::Module& module, llvm::CodeGenFileType kind) const {
  optimize(module);
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  if (add_code_generation(*machine_, passes, stream, kind)) bug("LLVM cannot write this kind of file");
  passes.run(module);
  return machine_->getTargetTriple().isNVPTX() ? without_comments(bytes) : std::string(bytes);
}

CodeGenerator::Code CodeGenerator::find_or_generate(llvm::Module& module, llvm::CodeGenFileType kind) {
  if (!disk_cache_) return {generate(module, kind)};
  const DiskCache::Key key = DiskCache::key_of(recipe_of(module));
  if (std::optional<std::string> kept = disk_cache_->load(key)) return {std::move(*kept), true};
  std::string bytes = generate(module, kind);
  disk_cache_->store(key, bytes);
  return {std::move(bytes)};
}

std::string CodeGenerator::listing(llvm::Module& module) const {
  optimize(module);
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, nullptr);
  return text;
}

}  // namespace lacuna::detail
