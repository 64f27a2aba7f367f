#include "runtime/launch/kernel_cache.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <set>

#include "core/fail.hpp"

namespace lacuna::detail {
namespace {

std::array<std::uint64_t, 6> key_of(const Trace& trace) {
  const auto hash = [](const auto& words) { return XXH3_128bits(words.data(), std::span(words).size_bytes()); };
  XXH128_hash_t parts[] = {hash(trace.records.list), hash(trace.records.operands), hash(trace.signature)};
  parts[0].low64 += trace.records.has_fast_math ? 1 : 0;
  return std::bit_cast<std::array<std::uint64_t, 6>>(parts);
}

/// A task's strategy knows resources by their numbers, as in "@2".
}  // namespace

bool KernelCache::Variant::serves(const Trace& trace) const {
  for (std::size_t index = 0; index < numbers.size(); ++index) {
    if (numbers[index] != trace.arguments.numbers()[index] && !parameters[index]) return false;
  }
  return true;
}

std::vector<bool> KernelCache::choose_parameters(const Trace& trace, std::span<const Variant> earlier) {
  constexpr std::size_t most_integer_values = 3;
  constexpr std::size_t most_variants = 16;
  std::vector<bool> parameters;
  for (const Record& record : trace.records.list) {
    if (record.step != Record::Step::number) continue;
    const std::size_t index = parameters.size();
    std::set<Word> values{trace.arguments.numbers()[index]};
    for (const Variant& variant : earlier) values.insert(variant.numbers[index]);
    // A parameter stays one, since the variants that showed the number to change may have been evicted.
    const bool was_parameter =
        std::ranges::any_of(earlier, [&](const Variant& each) { return each.parameters[index]; });
    const bool worth_variants = !is_float(to_type(record.type)) && earlier.size() < most_variants;
    parameters.push_back(static_cast<NumberKind>(record.flag) == NumberKind::argument || was_parameter ||
                         values.size() > (worth_variants ? most_integer_values : 1));
  }
  return parameters;
}

/// The front end runs with no lock held. If two threads compile the same kernel, the first to finish is kept.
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
  try {
    variant = make_variant(trace, parameters);
  } catch (const UsageError&) {
    // Showing that a loop has no race may take the value of a constant. Whether a launch is refused must not depend on
    // the launches before it.
    if (is_first) throw;
    variant = make_variant(trace, choose_parameters(trace, {}));
  }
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

/// A linear search costs little next to the compile before it, and spares each launch the upkeep of an LRU list.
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

KernelSource KernelCache::analyze(const Trace& trace, const std::vector<bool>& parameters) const {
  Constants constants(parameters.size());
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    if (!parameters[index]) constants[index] = trace.arguments.numbers()[index];
  }
  return compiler_->analyze(trace.records, constants, trace.arguments.signature());
}

KernelCache::Variant KernelCache::make_variant(const Trace& trace, std::vector<bool> parameters) const {
  const auto start = Profiler::Clock::now();
  auto kernel = std::make_shared<CompiledKernel>(analyze(trace, parameters));
  kernel->time_so_far = Profiler::Clock::now() - start;
  const std::span<const Word> numbers = trace.arguments.numbers();
  return {std::move(parameters), {numbers.begin(), numbers.end()}, std::move(kernel)};
}

void KernelCache::build(const CompiledKernel& kernel, const Arguments& arguments) {
  if (kernel.is_built) return;
  Module& module = kernel.module;
  std::unique_lock lock(compiler_mutex_);
  if (kernel.serial == 0) {
    const auto start = Profiler::Clock::now();
    module = compiler_->compile(*kernel.ir, arguments.signature(), target());
    kernel.serial = ++last_serial_;
    kernel.time_so_far += Profiler::Clock::now() - start;
    if (module.is_from_disk_cache) ++context_.counters().kernels_from_cache;
  }
  if (kernel.is_built) return;
  const auto start = Profiler::Clock::now() - kernel.time_so_far;
  if (!module.ptx_functions.empty()) {
    // Loading ends by waiting for the GPU's lock, so no other may be held. Of two threads, the first to finish is kept.
    const std::string ptx = module.ptx;
    lock.unlock();
    Gpu::Functions functions = context_.gpu()->load(ptx, module.ptx_functions);
    const std::int64_t stack_bytes = extra_stack_bytes(*context_.gpu(), *functions);
    lock.lock();
    if (kernel.is_built) return;
    stacks_.raise_to(stack_bytes);
    kernel.gpu_functions = std::move(functions);
    std::string().swap(module.ptx);
  }
  profiler_.count_compile(module, arguments, start);
  ++kernel.traced->builds;
  kernel.is_built = true;
}

std::string KernelCache::listing(const Trace& trace, Listing form) {
  const KernelSource source = specialize(trace);
  const std::scoped_lock lock(compiler_mutex_);
  return compiler_->listing(*source.ir, trace.arguments.signature(), target(form == Listing::ptx), form);
}

Target KernelCache::target(bool forces_gpu) const {
  const bool gpu = forces_gpu || context_.gpu();
  const bool is_simd = !gpu && context_.options().execution == Execution::simd;
  return {is_simd ? simd_lanes : 1, gpu, context_.options().deterministic, context_.options().self_checks.assertions};
}

}  // namespace lacuna::detail
