#pragma once

#include <fmt/format.h>

#include <source_location>

#include <lacuna/core/error.hpp>

namespace lacuna::detail {

/// Throws an error of class E with a formatted message.
template <class E = UsageError, class... Arguments>
[[noreturn, gnu::cold]] void fail(fmt::format_string<Arguments...> message, Arguments&&... arguments) {
  throw E(fmt::format(message, std::forward<Arguments>(arguments)...));
}

/// Reports a state that Lacuna's own logic should have ruled out.
[[noreturn, gnu::cold]] inline void bug(std::string_view what,
                                        std::source_location where = std::source_location::current()) {
  fail<InternalError>("internal error in {}: {}", where.function_name(), what);
}

}  // namespace lacuna::detail
