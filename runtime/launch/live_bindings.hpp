#pragma once

#include "core/recorder.hpp"
#include "runtime/launch/race_note_loan.hpp"
#include "runtime/module/bindings.hpp"

namespace lacuna::detail {

/// Binds data to a launch's arguments as the compiler asks for it. It notes each request, so that later launches of the
/// same code can repeat them without the compiler.
class LiveBindings final : public Bindings {
 public:
  /// `gradients` has the gradient of each resource. For a node, it has the tree that holds the gradients.
  explicit LiveBindings(Arguments& arguments, std::vector<Datum> gradients = {})
      : arguments_(arguments), gradients_(std::move(gradients)) {}

  [[nodiscard]] const Signature& signature() const override {
    return signature_ ? *signature_ : signature_.emplace(arguments_.signature());
  }
  [[nodiscard]] bool has_gradient(int resource) const override;
  [[nodiscard]] bool has_tangent(int resource) const override;
  int add(const Binding& binding) override;
  Stamps stamps(int resource, Subject subject, int loops) override;
  Marks marks(int resource) override;

  [[nodiscard]] const std::vector<Binding>& added() const { return added_; }
  [[nodiscard]] RaceNoteLoan& race_notes() { return race_notes_; }

  /// Appends to a cache's key all that the compiler can learn from these bindings.
  void encode(std::vector<std::int32_t>& key) const;

 private:
  [[nodiscard]] const Resources& resources() const { return arguments_.resources(); }
  int bind_like(int resource, const Datum& datum);
  int add_shadow(const Binding& binding);

  Arguments& arguments_;
  std::vector<Datum> gradients_;
  std::vector<Binding> added_;
  mutable std::optional<Signature> signature_;  // only a compile needs it
  RaceNoteLoan race_notes_{arguments_};
};

}  // namespace lacuna::detail
