#include <lacuna/runtime/launch/profile.hpp>

#include "core/fail.hpp"
#include "core/tracing.hpp"
#include "runtime/launch/chrome_trace.hpp"
#include "runtime/launch/launcher.hpp"

namespace lacuna {

std::vector<KernelProfile> profile(Context& context) {
  return detail::Internals::of(context)->service<detail::Launcher>().profiler().read();
}

std::vector<std::string> profile_loops(Context& context, const std::string& kernel) {
  detail::require_host("profile_loops");
  return detail::Internals::of(context)->service<detail::Launcher>().profiler().loops_of(kernel);
}

void reset_profile(Context& context) {
  detail::require_host("reset_profile");
  detail::Internals::of(context)->service<detail::Launcher>().profiler().reset();
}

void start_timeline(Context& context, std::int64_t most_events) {
  detail::require_host("start_timeline");
  if (most_events < 1) detail::fail("most_events is {}; give a positive count", most_events);
  detail::timeline_of(*detail::Internals::of(context)).start(most_events);
}

void stop_timeline(Context& context) {
  detail::require_host("stop_timeline");
  detail::timeline_of(*detail::Internals::of(context)).stop();
}

std::int64_t write_chrome_trace(const std::filesystem::path& path, Context& context) {
  detail::require_host("write_chrome_trace");
  const auto history = detail::timeline_of(*detail::Internals::of(context)).history();
  if (!history)
    detail::fail("cannot write '{}': call start_timeline before the work that it is to show", path.string());
  detail::save_chrome_trace(path, *history);
  return history->dropped;
}

}  // namespace lacuna
