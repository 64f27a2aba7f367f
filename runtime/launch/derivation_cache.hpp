#pragma once

#include <deque>
#include <mutex>
#include <typeindex>

#include "core/fail.hpp"
#include "runtime/launch/live_bindings.hpp"
#include "runtime/module/compiled_kernel.hpp"

namespace lacuna::detail {

/// The kernels that one transformation derived from a parent kernel, and the extra resources that they need.
struct Derived {
  std::vector<Binding> bindings;
  std::deque<CompiledKernel> kernels;
};

/// Everything that has been derived from one kernel, keyed by the type of the result and the options that it depends
/// on.
struct Derivations {
  using Key = std::pair<std::type_index, std::vector<std::int32_t>>;
  std::map<Key, std::shared_ptr<const void>> results;
};

/// Makes each derived kernel and each analysis once. Results live as long as the traced kernel does. Safe from any
/// thread.
class DerivationCache {
 public:
  /// `Result` is a Derived. On a miss, `make(result)` fills it in, and asks `bindings` for the resources that it needs.
  /// On a hit, the same resources are bound without calling `make`. `options` tells apart results of one type.
  template <class Result, class Make>
  const Result& derive(const CompiledKernel& parent, LiveBindings& bindings, std::vector<std::int32_t> options,
                       const Make& make) {
    options.push_back(-1);
    bindings.encode(options);
    const auto before = std::ssize(bindings.added());
    bool is_new = false;
    const auto& result = find<Result>(parent, std::move(options), [&] {
      is_new = true;
      auto made = std::make_shared<Result>();
      try {
        make(*made);
      } catch (const UsageError& error) {
        fail("{}: {}", bindings.signature().names->describe(), error.what());
      }
      made->bindings.assign(bindings.added().begin() + before, bindings.added().end());
      for (CompiledKernel& kernel : made->kernels) kernel.traced = parent.traced;
      return made;
    });
    if (is_new) return result;
    for (const Binding& binding : result.bindings) bindings.add(binding);
    return result;
  }

  /// Caches the result of `make()`, which must depend only on the kernel.
  template <class Result, class Make>
  const Result& analyze(const CompiledKernel& kernel, const Make& make) {
    return find<Result>(kernel, {}, [&] { return std::make_shared<Result>(make()); });
  }

 private:
  /// No lock is held while a result is made, because that allocates. If two threads make the same result, the first to
  /// finish is kept.
  template <class Result, class Make>
  const Result& find(const CompiledKernel& kernel, std::vector<std::int32_t> words, const Make& make) {
    Derivations::Key key(typeid(Result), std::move(words));
    std::unique_lock lock(mutex_);
    if (!kernel.derivations) kernel.derivations = std::make_shared<Derivations>();
    auto& results = kernel.derivations->results;
    auto found = results.find(key);
    if (found == results.end()) {
      lock.unlock();
      std::shared_ptr<const void> made = make();
      lock.lock();
      found = results.try_emplace(std::move(key), std::move(made)).first;
    }
    return *static_cast<const Result*>(found->second.get());
  }

  std::mutex mutex_;  // over the Derivations of every kernel
};

}  // namespace lacuna::detail
