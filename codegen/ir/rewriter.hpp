#pragma once

#include "codegen/ir/builder.hpp"

namespace lacuna::detail::ir {

/// Copies a function through an optimizing Builder. A pass overrides `rewrite` for the instructions that it changes.
class Rewriter {
 public:
  explicit Rewriter(const Function& source, std::span<const Type> arguments = {})
      : source_(source),
        own_(std::in_place, Builder::Mode::optimizing, arguments),
        builder_(*own_),
        copies_(source.types.size()) {}
  /// Adds to a function that the given Builder is already building.
  Rewriter(const Function& source, Builder& builder)
      : source_(source), builder_(builder), copies_(source.types.size()) {}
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
  /// The same for an instruction with regions, each of which `rewrite_region(region, arguments)` builds.
  Values copy(const Instruction& instruction,
              const std::function<Values(const Region&, const Values&)>& rewrite_region);
  /// The same for a branch or a serial loop that carries further values, after its own. They start as `initial`.
  /// `rewrite_region(region, arguments, further)` updates them and returns the region's own yields. The results are
  /// followed by the further ones.
  Values copy_carrying(const Instruction& instruction, const Values& initial,
                       const std::function<Values(const Region&, const Values&, Values&)>& rewrite_region);
  void bind(std::span<const Value> values, std::span<const Value> copies);
  Value mapped(Value value);
  Values mapped(std::span<const Value> values);

  const Function& source_;
  std::optional<Builder> own_;
  Builder& builder_;

 private:
  Values copies_;
};

/// Copies the function's body to where the builder stands, and returns what it yields.
inline Values inline_function(const Function& function, Builder& builder, std::span<const Value> arguments) {
  return Rewriter(function, builder).inline_region(function.body, arguments);
}

/// A region as a function of its own, which takes the region's arguments and then its captures.
struct Extracted {
  Function function;
  Values captures;  ///< the outer values that the region uses
};

Extracted extract(const Function& source, const Region& region);

}  // namespace lacuna::detail::ir
