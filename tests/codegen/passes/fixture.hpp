#pragma once

#include <gmock/gmock.h>

#include <lacuna/core/array.hpp>
#include <lacuna/core/scalar.hpp>
#include <lacuna/snode/layout.hpp>

#include "codegen/ir/printer.hpp"
#include "codegen/passes/pipeline.hpp"
#include "tests/codegen/passes/parse.hpp"

namespace lacuna::testing {

/// For the test of one pass: bind some data, parse a small function, run the pass, and compare what is printed.
class PassTest : public ::testing::Test {
 protected:
  PassTest() { trace.begin(*detail::Internals::of(context), kernel_name_, 1); }

  /// The arrays, scalars, fields and nodes become the resources @0, @1 and so on.
  template <class... Handle>
  void bind(const Handle&... handles) {
    (trace.bind(detail::Internals::of(handles)), ...);
  }

  [[nodiscard]] const detail::ir::Resources& resources() const { return trace.resources(); }
  [[nodiscard]] detail::ir::Function parsed(std::string_view text) const { return parse_ir(text, resources()); }

  /// As the pipeline would leave it: verified, and with no dead code.
  [[nodiscard]] std::string printed(detail::ir::Function function) const {
    return print(detail::passes::tidy(std::move(function), resources()));
  }

  /// The text with its values numbered, and spaced, as in `printed`.
  [[nodiscard]] std::string normalized(std::string_view text) const { return print(parsed(text)); }

  Context context;
  detail::Trace trace;

 private:
  std::string kernel_name_ = "test";
};

}  // namespace lacuna::testing
