#include <lacuna/runtime/launch/profile.hpp>

#include "core/tracing.hpp"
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

}  // namespace lacuna
