#pragma once

#include <gmock/gmock.h>

#include <lacuna/core/array.hpp>
#include <lacuna/core/scalar.hpp>
#include <lacuna/snode/layout.hpp>

#include "codegen/ir/printer.hpp"
#include "codegen/passes/tidy.hpp"
#include "runtime/trace/arguments.hpp"
#include "tests/codegen/passes/parse.hpp"

namespace lacuna::testing {

/// For the test of one pass: bind some data, parse a small function, run the pass, and compare what is printed.
class PassTest : public ::testing::Test {
 protected:
  PassTest() { arguments_.begin(*detail::Internals::of(context), kernel_name_); }

  /// The arrays, scalars, fields and nodes become the resources @0, @1 and so on.
  template <class... Handle>
  void bind(const Handle&... handles) {
    (arguments_.bind(detail::Internals::of(handles)), ...);
    signature_ = arguments_.signature();
  }

  [[nodiscard]] const detail::Signature& signature() const { return signature_; }
  [[nodiscard]] detail::ir::Function parsed(std::string_view text) const { return parse_ir(text, signature()); }

  /// As the pipeline would leave it: verified, and with no dead code.
  [[nodiscard]] std::string printed(detail::ir::Function function) const {
    return print(detail::passes::tidy(std::move(function), signature()));
  }

  /// The text with its values numbered, and spaced, as in `printed`.
  [[nodiscard]] std::string normalized(std::string_view text) const { return print(parsed(text)); }

  Context context;

 private:
  std::string kernel_name_ = "test";
  detail::Arguments arguments_;
  detail::Signature signature_{.names = &arguments_};
};

}  // namespace lacuna::testing
