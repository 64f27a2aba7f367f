#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <typeindex>
#include <vector>

#include <lacuna/core/context.hpp>

#include "core/memory.hpp"

namespace lacuna::detail {

/// What a Context owns. Handles share this state, so that a handle which outlives the Context can throw an error.
class LACUNA_EXPORT ContextState : public std::enable_shared_from_this<ContextState> {
 public:
  struct Counters {
    std::atomic<std::int64_t> kernels_compiled = 0;
    std::atomic<std::int64_t> kernels_from_cache = 0;
    std::atomic<double> compile_seconds = 0;
    std::atomic<std::int64_t> block_lists_built = 0;
  };

  ContextState(Context& owner, const ContextOptions& options);
  ~ContextState();

  /// Releases the threads, the services and the GPU. From then on `require_alive` throws.
  void close();
  [[nodiscard]] bool is_alive() const { return alive_; }
  void require_alive(std::string_view user) const;

  /// For the parts of the library that are written against its public interface. Only while `is_alive`.
  [[nodiscard]] Context& owner() const { return owner_; }
  [[nodiscard]] const ContextOptions& options() const { return options_; }
  [[nodiscard]] const std::shared_ptr<MemoryBudget>& memory() const { return memory_; }
  /// Null on the CPU.
  [[nodiscard]] const std::shared_ptr<Gpu>& gpu() const { return gpu_; }
  [[nodiscard]] Counters& counters() { return counters_; }
  [[nodiscard]] int threads() const;
  /// Arrays and trees are numbered from 1, in the order of their making.
  [[nodiscard]] std::uint64_t next_serial() { return ++last_serial_; }

  /// Calls `work` so that the oneTBB algorithms in it use this context's threads, and wait for no unrelated task.
  void execute(const std::function<void()>& work);

  /// Calls `body(begin, end)` on disjoint pieces that cover [0, count), in parallel if there is more than `grain`.
  /// The pieces vary from run to run, so results must not depend on them.
  void parallel_for(std::int64_t count, std::int64_t grain,
                    const std::function<void(std::int64_t, std::int64_t)>& body);

  /// This context's one instance of a service from a higher folder, such as the kernel cache. Made on first use, under
  /// a lock, so its constructor must use neither the GPU nor another service.
  template <class Service>
  Service& service() {
    const std::scoped_lock lock(services_mutex_);
    // Each launch comes here, and hashing the type's name would take longer than searching so few.
    for (const auto& [type, service] : services_) {
      if (type == typeid(Service)) return *static_cast<Service*>(service.get());
    }
    return *static_cast<Service*>(
        services_.emplace_back(typeid(Service), std::make_shared<Service>(*this)).second.get());
  }

 private:
  struct Arena;

  Context& owner_;
  ContextOptions options_;
  std::atomic<bool> alive_ = true;
  std::shared_ptr<Gpu> gpu_;
  std::shared_ptr<MemoryBudget> memory_;
  std::unique_ptr<Arena> arena_;  // null when the host's arena is used
  Counters counters_;
  std::atomic<std::uint64_t> last_serial_ = 0;
  std::mutex services_mutex_;
  std::vector<std::pair<std::type_index, std::shared_ptr<void>>> services_;
};

/// Throws UsageError unless `a` and `b` are one context. `what` names their two owners, for the message.
LACUNA_EXPORT void require_same_context(const ContextState& a, const ContextState& b, std::string_view what);

}  // namespace lacuna::detail
