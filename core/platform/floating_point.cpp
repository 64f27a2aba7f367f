#include "core/platform/floating_point.hpp"

namespace lacuna::detail {

std::optional<FloatingPointMode>& suspended_host_mode() {
  thread_local std::optional<FloatingPointMode> mode;
  return mode;
}

}  // namespace lacuna::detail
