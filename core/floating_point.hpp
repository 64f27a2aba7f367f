#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

namespace lacuna::detail {

/// While this lives, the thread computes as IEEE 754 does by default: it rounds to nearest, keeps subnormal numbers and
/// does not trap. The host's mode and flags come back afterwards. Results must not depend on which thread did the work,
/// and the idle lanes of a kernel compute with whatever they hold.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;

#ifdef __x86_64__
  // The functions of <cfenv> also save the x87 unit, which takes longer than a small launch.
  DefaultFloatingPoint() {
    if ((hosts_ & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
  }
  ~DefaultFloatingPoint() {
    if (_mm_getcsr() != hosts_) _mm_setcsr(hosts_);
  }

 private:
  unsigned hosts_ = _mm_getcsr();
#else
  DefaultFloatingPoint() {
    std::fegetenv(&hosts_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPoint() { std::fesetenv(&hosts_); }

 private:
  std::fenv_t hosts_{};
#endif
};

}  // namespace lacuna::detail
