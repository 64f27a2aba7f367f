// Lacuna computes in one floating-point mode, and the host's callbacks in the host's.
//
// Each public entry that computes on the host begins with a DefaultFloatingPoint, and each callback is called through
// `call_host`. Both nest, so a callback may call Lacuna again.
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#else
#include <cfenv>
#endif

#include <functional>
#include <optional>
#include <utility>

#include <lacuna/core/export.hpp>

namespace lacuna::detail {

/// A thread's rounding, flushing and traps, with the flags that it has raised. As constructed, it is IEEE 754's
/// default: it rounds to nearest, keeps subnormal numbers and does not trap.
class FloatingPointMode {
 public:
#ifdef __x86_64__
  // The functions of <cfenv> save the whole x87 unit, which takes longer than a small launch.
  [[nodiscard]] static FloatingPointMode current() {
    FloatingPointMode mode;
    mode.sse_ = _mm_getcsr();
    asm volatile("fnstcw %0" : "=m"(mode.x87_));
    return mode;
  }

  [[nodiscard]] bool is_default() const { return (sse_ & ~_MM_EXCEPT_MASK) == _MM_MASK_MASK && x87_ == default_x87; }

  void install() const {
    const FloatingPointMode now = current();
    if (now.sse_ != sse_) _mm_setcsr(sse_);
    if (now.x87_ == x87_) return;
    // Unlike SSE, the x87 unit traps on a flag that was raised before its trap was turned on.
    unsigned short flags = 0;
    asm volatile("fnstsw %0" : "=m"(flags));
    if ((flags & ~x87_ & x87_exceptions) != 0) asm volatile("fnclex");
    asm volatile("fldcw %0" : : "m"(x87_));
  }

 private:
  static constexpr unsigned short default_x87 = 0x37f;
  static constexpr unsigned short x87_exceptions = 0x3f;

  unsigned sse_ = _MM_MASK_MASK;
  unsigned short x87_ = default_x87;  // for `long double`, and the C library's conversions of text
#else
  [[nodiscard]] static FloatingPointMode current() {
    FloatingPointMode mode;
    std::fegetenv(&mode.environment_.emplace());
    return mode;
  }

  [[nodiscard]] bool is_default() const { return !environment_; }
  void install() const { std::fesetenv(environment_ ? &*environment_ : FE_DFL_ENV); }

 private:
  std::optional<std::fenv_t> environment_;
#endif
};

/// The host's mode on this thread, while the default one has taken its place.
LACUNA_EXPORT std::optional<FloatingPointMode>& suspended_host_mode();

/// While this lives, the thread computes in the default mode. The host's mode and flags come back afterwards. Results
/// must not depend on which thread did the work, and the idle lanes of a kernel compute with whatever they hold.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint() {
    if (before_.is_default()) return;
    std::optional<FloatingPointMode>& suspended = suspended_host_mode();
    is_outermost_ = !suspended;
    if (is_outermost_) suspended = before_;
    FloatingPointMode().install();
  }
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;
  ~DefaultFloatingPoint() {
    if (is_outermost_) suspended_host_mode().reset();
    before_.install();
  }

 private:
  FloatingPointMode before_ = FloatingPointMode::current();
  bool is_outermost_ = false;
};

/// While this lives, the thread is back in the host's mode. A change of mode meanwhile ends with it.
class HostFloatingPoint {
 public:
  HostFloatingPoint() {
    if (hosts_) hosts_->install();
  }
  HostFloatingPoint(const HostFloatingPoint&) = delete;
  HostFloatingPoint& operator=(const HostFloatingPoint&) = delete;
  ~HostFloatingPoint() {
    suspended_host_mode() = hosts_;
    before_.install();
  }

 private:
  FloatingPointMode before_ = FloatingPointMode::current();
  std::optional<FloatingPointMode> hosts_ = std::exchange(suspended_host_mode(), std::nullopt);
};

/// While this lives, the thread treats subnormal numbers as zero. A factor's fill often decays into such
/// numbers, which mean nothing beside equilibrated entries and are many times slower.
class FlushSubnormals {
#ifdef __x86_64__
 public:
  FlushSubnormals() { _mm_setcsr(saved_ | flush_results | flush_operands); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned flush_results = 1 << 15;
  static constexpr unsigned flush_operands = 1 << 6;
  unsigned saved_ = _mm_getcsr();
#endif
};

/// Calls a function of the host's in the host's mode. Inlined, the arithmetic for its arguments could move there too.
template <class Function, class... Arguments>
[[gnu::noinline]] auto call_host(const Function& function, Arguments&&... arguments) {
  const HostFloatingPoint mode;
  return function(std::forward<Arguments>(arguments)...);
}

/// The same for a function that is kept and called from several places.
template <class Result, class... Parameters>
std::function<Result(Parameters...)> in_host_mode(std::function<Result(Parameters...)> function) {
  if (!function) return function;
  return [function = std::move(function)](Parameters... arguments) { return call_host(function, arguments...); };
}

}  // namespace lacuna::detail
