// A tape or a forward run follows only its own thread. This is how it learns what the other threads do meanwhile, so
// that it can refuse a derivative which would have to pass through their work.
#pragma once

#include <optional>

#include "core/recorder.hpp"

namespace lacuna::detail {

/// One launch, host operation or read.
struct ThreadWork {
  std::string_view name;
  std::vector<Datum> outputs{};
  /// Pairs of an input and an output that has a derivative with respect to that input.
  std::vector<std::pair<Datum, Datum>> flows{};
  std::optional<Datum> read_by_host{};
  bool replaces_outputs = false;
};

/// While a listener lives, all other threads report their work in the context to `hear`, one at a time.
class LACUNA_EXPORT ThreadListener {
 public:
  ThreadListener(ContextState& context, std::function<void(const ThreadWork&)> hear);
  ThreadListener(const ThreadListener&) = delete;
  ThreadListener& operator=(const ThreadListener&) = delete;
  ~ThreadListener();

 private:
  ContextState& context_;
};

/// Whether another thread listens to this one.
[[nodiscard]] LACUNA_EXPORT bool has_listeners(ContextState& context);

/// Whether this thread or another is differentiating, and so must hear of what this one does.
[[nodiscard]] inline bool is_observed(ContextState& context) { return is_differentiating() || has_listeners(context); }

LACUNA_EXPORT void tell_listeners(ContextState& context, const ThreadWork& work);
LACUNA_EXPORT void tell_listeners(ContextState& context, const HostOperation& operation);

}  // namespace lacuna::detail
