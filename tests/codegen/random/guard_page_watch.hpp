#pragma once

#include <string>

namespace lacuna::testing {

/// While one of these lives, touching a guard page is noted instead of ending the process: the page is opened, and the
/// access goes on. So a kernel that strays can be shrunk like one that gives a wrong result. Any other bad access
/// prints `last_words`, and is then handled as it would have been.
class GuardPageWatch {
 public:
  explicit GuardPageWatch(const std::string& last_words);
  GuardPageWatch(const GuardPageWatch&) = delete;
  GuardPageWatch& operator=(const GuardPageWatch&) = delete;
  ~GuardPageWatch();

  [[nodiscard]] bool has_seen_a_touch() const;
};

}  // namespace lacuna::testing
