#pragma once

#include "codegen/ir/builder.hpp"

namespace lacuna::detail::ir {

/// Copies a function through an optimizing Builder. A pass overrides `rewrite` for the instructions that it changes.
class Rewriter {
 public:
  explicit Rewriter(const Function& source, std::span<const Type> arguments = {})
      : source_(source), builder_(Builder::Mode::optimizing, arguments), copies_(source.types.size()) {}
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  /// Rewrites the whole function.
  Function run();

  [[nodiscard]] Builder& builder() { return builder_; }
  /// Rewrites a region's body at the current place, with the given values for its arguments. Returns its yields.
  Values inline_region(const Region& region, std::span<const Value> arguments);

 protected:
  /// Builds the replacement of one instruction and returns the replacements of its results.
  virtual Values rewrite(const Instruction& instruction) { return copy(instruction); }
  /// The replacement of a value whose definition was not rewritten.
  virtual Value import(Value value);

  void visit(const Instruction& instruction);
  Values copy(const Instruction& instruction);
  Value mapped(Value value);
  Values mapped(std::span<const Value> values);

  const Function& source_;
  Builder builder_;

 private:
  Values copies_;
};

}  // namespace lacuna::detail::ir
