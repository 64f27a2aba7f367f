#pragma once

#include <span>
#include <string>
#include <vector>

#include <lacuna/core/context.hpp>
#include <lacuna/runtime/values/op.hpp>

#include "runtime/values/type.hpp"

namespace lacuna::detail {

/// The text of a `print` or of an assertion. It plays no part in the compiled code.
struct Message {
  std::string text;
  std::vector<PrintedValue> values{};
  const ContextOptions* options = nullptr;  ///< says where to print

  /// The number of components of all the values together.
  [[nodiscard]] std::size_t components() const;

  /// Only the low bits of each word matter. Throws UsageError if the text does not suit the values.
  [[nodiscard]] std::string format(std::span<const Word> words) const;
  void print(std::span<const Word> words) const;
};

}  // namespace lacuna::detail
