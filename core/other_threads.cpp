#include "core/other_threads.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "core/context_state.hpp"

namespace lacuna::detail {
namespace {

/// Counts the listeners of all contexts. While there are none, reading or writing an element needs no lock to check.
std::atomic<int> listener_count = 0;

/// A context's service.
struct ThreadListeners {
  struct Entry {
    const ThreadListener* listener;
    std::thread::id thread;
    std::function<void(const ThreadWork&)> hear;

    [[nodiscard]] bool is_of_another_thread() const { return thread != std::this_thread::get_id(); }
  };

  explicit ThreadListeners(ContextState& /*context*/) {}

  std::mutex mutex;
  std::vector<Entry> entries;
};

}  // namespace

ThreadListener::ThreadListener(ContextState& context, std::function<void(const ThreadWork&)> hear) : context_(context) {
  auto& listeners = context.service<ThreadListeners>();
  const std::scoped_lock lock(listeners.mutex);
  listeners.entries.push_back({this, std::this_thread::get_id(), std::move(hear)});
  ++listener_count;
}

ThreadListener::~ThreadListener() {
  --listener_count;
  if (!context_.is_alive()) return;
  auto& listeners = context_.service<ThreadListeners>();
  const std::scoped_lock lock(listeners.mutex);
  std::erase_if(listeners.entries, [&](const ThreadListeners::Entry& entry) { return entry.listener == this; });
}

bool has_listeners(ContextState& context) {
  if (listener_count == 0 || !context.is_alive()) return false;
  auto& listeners = context.service<ThreadListeners>();
  const std::scoped_lock lock(listeners.mutex);
  return std::ranges::any_of(listeners.entries, &ThreadListeners::Entry::is_of_another_thread);
}

void tell_listeners(ContextState& context, const ThreadWork& work) {
  if (listener_count == 0 || !context.is_alive()) return;
  auto& listeners = context.service<ThreadListeners>();
  const std::scoped_lock lock(listeners.mutex);
  for (const ThreadListeners::Entry& entry : listeners.entries) {
    if (entry.is_of_another_thread()) entry.hear(work);
  }
}

void tell_listeners(ContextState& context, const HostOperation& operation) {
  if (!has_listeners(context)) return;
  ThreadWork work{.name = operation.name, .outputs = {operation.target}, .replaces_outputs = operation.replaces_all};
  if (operation.kind != HostOperation::Kind::overwrite) work.flows.emplace_back(operation.source, operation.target);
  tell_listeners(context, work);
}

}  // namespace lacuna::detail
