#pragma once

#include <algorithm>
#include <exception>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <type_traits>

#include "core/gpu/block_cache.hpp"
#include "core/gpu/stream.hpp"
#include "core/memory.hpp"

namespace lacuna::detail {

/// A `__global__` function of a .cu file that the build has embedded. It is extern "C" and takes one Argument. Both
/// strings last as long as the program.
template <class Argument>
  requires std::is_trivially_copyable_v<Argument>
struct Routine {
  const char* ptx;
  const char* name;
};

/// The grid for a routine that loops over `each_index(count)`.
inline Grid grid_for(std::int64_t count) {
  constexpr int threads = 256;
  constexpr std::int64_t most_blocks = 1 << 14;
  return {std::min(divide_up(count, threads), most_blocks), threads};
}

/// A context's card. Work is queued, and runs in the order of the calls. Safe from any thread.
///
/// Each call throws DeviceError if the driver fails. Copies of no bytes and launches of no blocks do nothing.
class LACUNA_EXPORT Gpu {
 public:
  /// While this lives, no other thread uses the card and its CUDA context is current. Turns nest.
  class LACUNA_EXPORT Turn {
   public:
    explicit Turn(Gpu& gpu);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    Gpu& gpu_;
    std::scoped_lock<std::recursive_mutex> lock_;
  };

  /// Where calls that are launched together again and again keep their CUDA graphs.
  class LACUNA_EXPORT GraphCache {
   public:
    explicit GraphCache(std::shared_ptr<Gpu> gpu) : gpu_(std::move(gpu)) {}
    GraphCache(const GraphCache&) = delete;
    GraphCache& operator=(const GraphCache&) = delete;
    ~GraphCache();

   private:
    friend Gpu;
    struct Entry {
      GpuGraph graph;
      std::vector<GpuCall> calls;
    };

    void launch(Stream& stream, std::vector<GpuCall> calls);
    void forget_calls_of(Stream& stream, std::span<const GpuFunction> functions);

    std::shared_ptr<Gpu> gpu_;
    std::vector<Entry> entries_;
  };

  /// The functions of PTX that was made at run time.
  using Functions = std::shared_ptr<const std::vector<GpuFunction>>;

  explicit Gpu(const CudaOptions& options);
  ~Gpu();
  /// Gives back all that came from the driver and is not held, as the host may destroy its CUDA context before the last
  /// handle dies.
  void close();

  [[nodiscard]] const CardProperties& properties() const { return properties_; }
  /// The `CUstream`, for a library to queue its work on during a Turn.
  [[nodiscard]] void* stream_handle();

  /// Waits for all the work so far, and throws the fault of a kernel among it. Whatever hands data to the user does
  /// this first.
  void finish();
  /// Only waits, for a destructor.
  void wait() noexcept;
  /// How many faults `finish` has thrown.
  [[nodiscard]] std::int64_t faults_thrown() const { return faults_thrown_; }
  /// `finish` calls this to find the fault.
  void set_fault_check(std::function<void()> check);

  /// For Allocation. Null if the card has too little left.
  [[nodiscard]] std::byte* allocate(std::int64_t bytes);
  void release(std::byte* memory, std::int64_t bytes) noexcept;
  /// Keeps `close` from freeing the Allocation around this address while the result lives.
  [[nodiscard]] std::shared_ptr<void> hold(const void* address);
  [[nodiscard]] std::int64_t free_memory();
  /// Why kernels cannot use these bytes, or nothing if they can.
  [[nodiscard]] std::string objection_to(const void* first, std::int64_t bytes);

  void upload(void* target, const void* source, std::int64_t bytes);
  /// `finish`, and then a copy.
  void download(void* target, const void* source, std::int64_t bytes);
  /// The same with no fault thrown, for Lacuna's own bookkeeping, which must not stop half-way.
  void inspect(void* target, const void* source, std::int64_t bytes);
  /// The two ranges do not overlap.
  void copy(void* target, const void* source, std::int64_t bytes);
  void zero(void* target, std::int64_t bytes);

  template <class Argument>
  void run(const Routine<Argument>& routine, Grid grid, const std::type_identity_t<Argument>& argument) {
    run(routine.ptx, routine.name, grid, &argument);
  }

  /// Compiles PTX and finds its functions. They can be launched while the result lives. The next `load` after that
  /// waits for their launches and unloads them, so that letting go of a result neither waits nor needs the card.
  [[nodiscard]] Functions load(const std::string& ptx, std::span<const std::string> names);
  void launch(GpuFunction function, Grid grid, std::span<const std::byte> argument);
  /// Calls `work`. Each unbroken run of its calls of `launch` goes to the card as one CUDA graph.
  void batch(GraphCache& cache, const std::function<void()>& work);

 private:
  struct LoadedCode {
    GpuModule module = nullptr;
    std::vector<GpuFunction> functions;
    Functions::weak_type users;
  };

  void unload_unused_code();
  /// The stream, once all that was batched is queued on it.
  Stream& stream();
  /// Calls `work(stream())` for a destructor, which may run after `close` and cannot throw.
  template <class Work>
  void clean_up(const Work& work) noexcept;
  void run(const char* ptx, const char* name, Grid grid, const void* argument);

  std::recursive_mutex mutex_;
  std::unique_ptr<Stream> stream_;  // null once closed
  CardProperties properties_;
  int turns_ = 0;
  BlockCache blocks_;
  std::map<const char*, GpuModule> modules_;
  std::map<std::pair<const char*, const char*>, GpuFunction> routines_;
  std::vector<LoadedCode> loaded_;
  std::set<GraphCache*> graph_caches_;
  std::function<void()> fault_check_;
  std::atomic<std::int64_t> faults_thrown_ = 0;
  std::exception_ptr failure_;  // of a clean-up
  GraphCache* batching_ = nullptr;
  std::vector<GpuCall> batched_;
};

}  // namespace lacuna::detail
