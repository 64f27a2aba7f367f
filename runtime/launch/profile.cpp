#include <lacuna/runtime/launch/profile.hpp>

#include "core/tracing.hpp"
#include "runtime/launch/launcher.hpp"

namespace lacuna {

std::vector<KernelProfile> profile(Context& context) {
  return detail::Internals::of(context)->service<detail::Launcher>().profiler().read();
}

void reset_profile(Context& context) {
  detail::require_host("reset_profile");
  detail::Internals::of(context)->service<detail::Launcher>().profiler().reset();
}

}  // namespace lacuna
