#include "codegen/llvm/jit.hpp"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>

#include "codegen/llvm/disk_cache.hpp"
#include "codegen/llvm/emitter.hpp"
#include "core/fail.hpp"

namespace lacuna::detail {
namespace {

namespace orc = llvm::orc;

/// The code arrives vectorized and mostly tidy, so a short pipeline does what LLVM's standard ones would, far sooner.
constexpr const char* pipeline =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),loop(indvars,loop-unroll-full),"
    "early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,loop-mssa(licm),adce)";

void require(llvm::Error error) {
  if (error) fail<InternalError>("LLVM failed: {}", llvm::toString(std::move(error)));
}

template <class T>
T require(llvm::Expected<T> result) {
  require(result.takeError());
  return std::forward<T>(*result);
}

std::string task_name(std::size_t index) { return fmt::format("task_{}", index); }

orc::JITTargetMachineBuilder describe_host() {
  static const bool failed = llvm::InitializeNativeTarget() || llvm::InitializeNativeTargetAsmPrinter();
  if (failed) fail<Error>("this build of LLVM cannot generate code for this processor");
  orc::JITTargetMachineBuilder host = require(orc::JITTargetMachineBuilder::detectHost());
  host.setRelocationModel(llvm::Reloc::PIC_).setCodeModel(llvm::CodeModel::Small);
  host.getOptions().AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return host;
}

MathLibrary math_library_for(const llvm::TargetMachine& machine) {
  using enum MathLibrary::Instructions;
  if (machine.getTargetTriple().isAArch64()) return {neon};
  if (!machine.getTargetTriple().isX86()) fail<Error>("Lacuna compiles kernels for x86-64 and AArch64 only");
  return {machine.getMCSubtargetInfo()->checkFeatures("+avx2,+fma") ? avx2 : sse2};
}

void optimize(llvm::Module& module, llvm::TargetMachine& machine) {
  std::string complaint;
  llvm::raw_string_ostream stream(complaint);
  if (llvm::verifyModule(module, &stream)) bug(complaint);

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graphs;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graphs);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graphs, modules);
  llvm::ModulePassManager passes;
  require(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

/// Everything that decides the object code of a module that is not yet optimized.
std::string recipe_of(const llvm::Module& module, const llvm::TargetMachine& machine) {
  std::string recipe =
      fmt::format("Lacuna {}\nLLVM {}\n{}\n{}\n{}\n{} {} {} {}\n", LACUNA_VERSION, LLVM_VERSION_STRING, pipeline,
                  machine.getTargetCPU().str(), machine.getTargetFeatureString().str(),
                  fmt::underlying(machine.getOptLevel()), fmt::underlying(machine.getRelocationModel()),
                  fmt::underlying(machine.getCodeModel()), fmt::underlying(machine.Options.AllowFPOpFusion));
  llvm::raw_string_ostream stream(recipe);
  llvm::WriteBitcodeToFile(module, stream);
  return recipe;
}

}  // namespace

struct Jit::State {
  orc::JITTargetMachineBuilder host = describe_host();
  std::unique_ptr<llvm::TargetMachine> machine = require(host.createTargetMachine());
  std::unique_ptr<orc::LLJIT> linker = require(
      orc::LLJITBuilder().setJITTargetMachineBuilder(host).setPlatformSetUp(orc::setUpInactivePlatform).create());
  int libraries = 0;
  std::optional<DiskCache> disk_cache;

  std::unique_ptr<llvm::Module> emit(const Program& program, llvm::LLVMContext& context) const {
    auto module = std::make_unique<llvm::Module>("kernel", context);
    module->setDataLayout(machine->createDataLayout());
    module->setTargetTriple(machine->getTargetTriple().str());
    for (std::size_t index = 0; index < program.tasks.size(); ++index) {
      Emitter(*module, program.tasks[index], math_library_for(*machine)).emit_function(task_name(index));
    }
    return module;
  }

  std::string generate(llvm::Module& module, llvm::CodeGenFileType kind) const {
    optimize(module, *machine);
    llvm::SmallString<0> bytes;
    llvm::raw_svector_ostream stream(bytes);
    llvm::legacy::PassManager passes;
    if (machine->addPassesToEmitFile(passes, stream, nullptr, kind)) bug("LLVM cannot write this kind of file");
    passes.run(module);
    return std::string(bytes);
  }

  /// The object code, and whether it was in the cache.
  std::pair<std::string, bool> find_or_generate(llvm::Module& module) {
    if (!disk_cache) return {generate(module, llvm::CodeGenFileType::ObjectFile), false};
    const DiskCache::Key key = DiskCache::key_of(recipe_of(module, *machine));
    if (std::optional<std::string> object = disk_cache->load(key)) return {std::move(*object), true};
    std::string object = generate(module, llvm::CodeGenFileType::ObjectFile);
    disk_cache->store(key, object);
    return {std::move(object), false};
  }

  orc::SymbolMap runtime_symbols(const llvm::Module& module) const {
    orc::SymbolMap symbols;
    for (const llvm::Function& function : module) {
      if (!function.isDeclaration() || function.isIntrinsic()) continue;
      symbols[linker->mangleAndIntern(function.getName())] = {
          orc::ExecutorAddr::fromPtr(runtime_address(function.getName().str())), llvm::JITSymbolFlags::Exported};
    }
    return symbols;
  }
};

Jit::Jit(const ContextOptions& options) : state_(std::make_unique<State>()) {
  if (!options.cache_folder.empty()) state_->disk_cache.emplace(options.cache_folder, options.cache_limit);
  // Errors also reach the caller of the lookup that met them, and the default is to print them.
  state_->linker->getExecutionSession().setErrorReporter(llvm::consumeError);
}

Jit::~Jit() = default;

Jit::Code Jit::compile(const Program& program) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = state_->emit(program, context);
  orc::LLJIT& linker = *state_->linker;
  orc::JITDylib& library = require(linker.createJITDylib(std::to_string(state_->libraries++)));
  require(library.define(orc::absoluteSymbols(state_->runtime_symbols(*module))));
  const auto [object, from_cache] = state_->find_or_generate(*module);
  require(linker.addObjectFile(library, llvm::MemoryBuffer::getMemBufferCopy(object)));

  std::vector<TaskFunction> functions(program.tasks.size());
  for (std::size_t index = 0; index < functions.size(); ++index) {
    functions[index] = require(linker.lookup(library, task_name(index))).toPtr<TaskFunction>();
  }
  return {std::move(functions), from_cache};
}

std::string Jit::llvm_listing(const Program& program) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = state_->emit(program, context);
  optimize(*module, *state_->machine);
  std::string text;
  llvm::raw_string_ostream stream(text);
  module->print(stream, nullptr);
  return text;
}

std::string Jit::assembly_listing(const Program& program) {
  llvm::LLVMContext context;
  return state_->generate(*state_->emit(program, context), llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace lacuna::detail
