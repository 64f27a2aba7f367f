#include "codegen/launch/kernel_cache.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <set>

#include "codegen/autodiff/local_derivatives.hpp"
#include "codegen/ir/printer.hpp"
#include "codegen/launch/compiler_thread.hpp"
#include "codegen/passes/pipeline.hpp"
#include "codegen/passes/promote.hpp"
#include "core/fail.hpp"

namespace lacuna::detail {
namespace {

std::array<std::uint64_t, 6> key_of(const Trace& trace) {
  const auto hash = [](auto words) { return XXH3_128bits(words.data(), words.size_bytes()); };
  const XXH128_hash_t parts[] = {hash(trace.records()), hash(trace.operands()), hash(trace.signature())};
  return std::bit_cast<std::array<std::uint64_t, 6>>(parts);
}

passes::Source source_of(const Trace& trace, const std::vector<bool>& parameters) {
  return passes::run_front_end(autodiff::expand_local_derivatives(passes::promote(trace, parameters)), trace);
}

std::string ir_listing(const Trace& trace, const passes::Lowered& stages) {
  std::string text;
  for (int index = 0; index < std::ssize(trace.resources().list); ++index) {
    text += fmt::format("@{} = {}\n", index, trace.resources().describe(index));
  }
  text += fmt::format("\n{} {}", trace.describe(), print(stages.optimized));
  for (const Task& task : stages.program.tasks) {
    constexpr const char* kinds[] = {"serial", "range", "sweep"};
    const std::string width =
        task.gpu ? fmt::format("{} threads", task.gpu->threads) : fmt::format("{} lanes", task.lanes);
    text += fmt::format("\n{} task, {} {}", kinds[static_cast<int>(task.kind)], width, print(task.function));
  }
  return text;
}

std::int64_t count_instructions(const Program& program) {
  std::int64_t count = 0;
  for (const Task& task : program.tasks) walk(task.function.body, [&](const ir::Instruction&) { ++count; });
  return count;
}

/// CUDA gives a kernel's argument just under 32 KiB.
void require_few_inputs(const Program& program, const Trace& trace) {
  constexpr std::size_t most_inputs = 4000;
  if (std::ranges::none_of(program.tasks, [](const Task& task) { return task.inputs.size() > most_inputs; })) return;
  fail("{} has a loop with more than {} numbers and addresses to pass to a GPU; put them in an Array", trace.describe(),
       most_inputs);
}

}  // namespace

bool KernelCache::Variant::serves(const Trace& trace) const {
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    if (numbers[index] != trace.numbers()[index] && !parameters[index]) return false;
  }
  return true;
}

std::vector<bool> KernelCache::choose_parameters(const Trace& trace, std::span<const Variant> earlier) {
  constexpr std::size_t most_integer_values = 3;
  constexpr std::size_t most_variants = 16;
  std::vector<bool> parameters;
  for (const Record& record : trace.records()) {
    if (record.step != Record::Step::number) continue;
    const std::size_t index = parameters.size();
    std::set<ir::Word> values{trace.numbers()[index]};
    for (const Variant& variant : earlier) values.insert(variant.numbers[index]);
    // The variants that showed it to change may have been evicted since.
    const bool was_parameter =
        std::ranges::any_of(earlier, [&](const Variant& each) { return each.parameters[index]; });
    const bool worth_variants = !is_float(ir::to_type(record.type)) && earlier.size() < most_variants;
    parameters.push_back(static_cast<NumberKind>(record.flag) == NumberKind::argument || was_parameter ||
                         values.size() > (worth_variants ? most_integer_values : 1));
  }
  return parameters;
}

/// The front end runs with no lock held. Two threads may then compile the same, and the first one's stays.
std::shared_ptr<const CompiledKernel> KernelCache::find(const Trace& trace) {
  const Key key = key_of(trace);
  std::unique_lock lock(variants_mutex_);
  const auto found = variants_.find(key);
  const std::span<Variant> earlier = found != variants_.end() ? found->second : std::span<Variant>();
  if (auto known = use(earlier, trace)) return known;
  const std::vector<bool> parameters = choose_parameters(trace, earlier);
  const bool is_first = earlier.empty();
  lock.unlock();

  Variant variant;
  on_compiler_thread([&] {
    try {
      variant = compile(trace, parameters);
    } catch (const UsageError&) {
      // Showing that a loop has no race may take the value of a constant. Whether a launch is refused must not depend
      // on the launches before it.
      if (is_first) throw;
      variant = compile(trace, choose_parameters(trace, {}));
    }
  });
  lock.lock();
  std::vector<Variant>& variants = variants_[key];
  if (auto known = use(variants, trace)) return known;
  variant.last_use = ++uses_;
  std::shared_ptr<const CompiledKernel> kernel = variants.emplace_back(std::move(variant)).kernel;
  lock.unlock();
  evict_excess();
  return kernel;
}

std::shared_ptr<const CompiledKernel> KernelCache::use(std::span<Variant> variants, const Trace& trace) {
  const auto known = std::ranges::find_if(variants, [&](const Variant& variant) { return variant.serves(trace); });
  if (known == variants.end()) return nullptr;
  known->last_use = ++uses_;
  return known->kernel;
}

/// Each kernel is destroyed with no lock held. Its code is unloaded when the next kernel's is loaded.
void KernelCache::evict_excess() {
  for (;;) {
    std::unique_lock lock(variants_mutex_);
    const std::shared_ptr<const CompiledKernel> evicted = evict_one();
    lock.unlock();
    if (!evicted) return;
  }
}

/// This search costs little beside the compile before it, and spares each launch the upkeep of a list.
std::shared_ptr<const CompiledKernel> KernelCache::evict_one() {
  std::int64_t idle = 0;
  Variant* oldest = nullptr;
  auto its_entry = variants_.end();
  for (auto entry = variants_.begin(); entry != variants_.end(); ++entry) {
    for (Variant& variant : entry->second) {
      if (variant.kernel.use_count() > 1) continue;
      idle += std::max(variant.kernel->builds.load(), 1);
      if (oldest != nullptr && oldest->last_use < variant.last_use) continue;
      oldest = &variant;
      its_entry = entry;
    }
  }
  if (oldest == nullptr || idle <= context_.options().kernel_limit) return nullptr;
  std::shared_ptr<const CompiledKernel> kernel = std::move(oldest->kernel);
  std::erase_if(its_entry->second, [](const Variant& variant) { return !variant.kernel; });
  if (its_entry->second.empty()) variants_.erase(its_entry);
  return kernel;
}

KernelCache::Variant KernelCache::compile(const Trace& trace, std::vector<bool> parameters) const {
  const auto start = Profiler::Clock::now();
  passes::Source source = source_of(trace, parameters);
  auto kernel = std::make_shared<CompiledKernel>(std::move(source.simplified), trace.resources());
  if (context_.options().execution == Execution::interpreter) kernel->literal = std::move(source.literal);
  kernel->time_so_far = Profiler::Clock::now() - start;
  return {std::move(parameters), {trace.numbers().begin(), trace.numbers().end()}, std::move(kernel)};
}

void KernelCache::build(const CompiledKernel& kernel, const Trace& trace) {
  if (kernel.is_built) return;
  std::unique_lock lock(llvm_mutex_);
  if (!kernel.is_built && !kernel.ptx) {
    const auto start = Profiler::Clock::now();
    on_compiler_thread([&] { generate(kernel, trace); });
    kernel.time_so_far += Profiler::Clock::now() - start;
  }
  // Loading code takes a turn on the GPU, and no other lock may be held while waiting for one.
  std::optional<Gpu::Turn> turn;
  if (context_.gpu()) {
    lock.unlock();
    turn.emplace(*context_.gpu());
  }
  if (kernel.is_built) return;
  const auto start = Profiler::Clock::now() - kernel.time_so_far;
  if (kernel.ptx && !kernel.ptx->functions.empty()) {
    kernel.gpu_functions = context_.gpu()->load(kernel.ptx->ptx, kernel.ptx->functions);
    *kernel.ptx = {};
  }
  profiler_.count_compile(trace.kernel(), start);
  ++kernel.traced->builds;
  kernel.is_built = true;
}

void KernelCache::generate(const CompiledKernel& kernel, const Trace& trace) {
  kernel.serial = ++last_serial_;
  Program program = passes::run_back_end(kernel.function, trace.resources(), target(context_.gpu() != nullptr)).program;
  if (context_.options().execution == Execution::interpreter || program.tasks.empty()) {
    if (context_.gpu()) kernel.ptx.emplace();
    return;
  }
  require_room_to_compile(count_instructions(program));
  bool from_cache = false;
  if (context_.gpu()) {
    require_few_inputs(program, trace);
    from_cache = kernel.ptx.emplace(ptx_compiler().compile(program)).from_cache;
  } else {
    Jit::Code code = jit().compile(program);
    kernel.functions = std::move(code.functions);
    from_cache = code.from_cache;
  }
  if (from_cache) ++context_.counters().kernels_from_cache;
  kernel.program = std::move(program);
  for (Task& task : kernel.program.tasks) task.function = {};
}

ir::Function KernelCache::simplified(const Trace& trace) {
  ir::Function function;
  on_compiler_thread([&] { function = source_of(trace, choose_parameters(trace, {})).simplified; });
  return function;
}

std::string KernelCache::listing(const ir::Function& kernel, const Trace& trace, Listing form) {
  const bool gpu = context_.gpu() || form == Listing::ptx;
  const auto list = [&] {
    const passes::Lowered stages = passes::run_back_end(kernel, trace.resources(), target(gpu));
    if (form == Listing::ir) return ir_listing(trace, stages);
    require_room_to_compile(count_instructions(stages.program));
    const std::scoped_lock lock(llvm_mutex_);
    if (form == Listing::llvm)
      return gpu ? ptx_compiler().llvm_listing(stages.program) : jit().llvm_listing(stages.program);
    return gpu ? ptx_compiler().ptx_listing(stages.program) : jit().assembly_listing(stages.program);
  };
  std::string text;
  on_compiler_thread([&] { text = list(); });
  return text;
}

Target KernelCache::target(bool gpu) const {
  const bool is_simd = !gpu && context_.options().execution == Execution::simd;
  return {is_simd ? Jit::simd_lanes : 1, gpu, context_.options().deterministic,
          context_.options().self_checks.assertions};
}

PtxCompiler& KernelCache::ptx_compiler() {
  return ptx_compiler_ ? *ptx_compiler_ : ptx_compiler_.emplace(context_.options());
}

Jit& KernelCache::jit() { return jit_ ? *jit_ : jit_.emplace(context_.options()); }

}  // namespace lacuna::detail
