#pragma once

#include "codegen/launch/race_note_loan.hpp"
#include "codegen/passes/race_checks.hpp"
#include "codegen/trace/trace.hpp"
#include "core/entry_batch.hpp"
#include "core/recorder.hpp"

namespace lacuna::detail::autodiff {

/// How a derived kernel came by one of the resources that it has beyond its parent's.
struct Binding {
  enum class Kind { gradient, tangent, scalar, shadow, entry_gradients, race_stamps, race_marks };

  Kind kind;
  int of = -1;              ///< a resource
  ElementType element{};    ///< of a new scalar or shadow
  ir::Word background = 0;  ///< of each component of a shadow
  EntryBatch::Part part{};  ///< of the gradients of entries
  int loops = 0;            ///< that use the stamps
  passes::RaceNotes::Subject subject{};
};

/// Adds resources to a trace as a transformation asks for them, and notes how, so that later launches of the same code
/// can do likewise.
class Bindings final : public passes::RaceNotes {
 public:
  /// `gradients` says, for each resource, where its gradient is. That of a node is in a tree.
  explicit Bindings(Trace& trace, std::vector<Datum> gradients = {})
      : trace_(trace), gradients_(std::move(gradients)) {}

  [[nodiscard]] Trace& trace() const { return trace_; }
  [[nodiscard]] const ir::Resources& resources() const { return trace_.resources(); }
  [[nodiscard]] bool has_gradient(int resource) const;
  [[nodiscard]] bool has_tangent(int resource) const;

  int gradient(int resource) { return add({Binding::Kind::gradient, resource}); }
  int tangent(int resource) { return add({Binding::Kind::tangent, resource}); }
  /// A matrix builder has these in place of a gradient.
  int entry_gradients(int log, EntryBatch::Part part) {
    return add({.kind = Binding::Kind::entry_gradients, .of = log, .part = part});
  }
  /// A new zero, which is differentiable if it is a float.
  int scalar(ir::Type type) { return add({.kind = Binding::Kind::scalar, .element = {static_cast<ScalarType>(type)}}); }
  /// A new, empty field with no bounds and the coordinates of the resource, or one coordinate for a Scalar.
  int shadow(int resource, ElementType element, ir::Word background) {
    return add({Binding::Kind::shadow, resource, element, background});
  }

  Stamps stamps(int resource, Subject subject, int loops) override;
  Marks marks(int resource) override;
  [[nodiscard]] RaceNoteLoan& race_notes() { return race_notes_; }

  int add(const Binding& binding);
  [[nodiscard]] const std::vector<Binding>& added() const { return added_; }

  /// Equal for two traces of one kernel if the same derived code serves both.
  [[nodiscard]] std::vector<std::int32_t> signature() const;

 private:
  int bind_like(int resource, const Datum& datum);
  int add_shadow(const Binding& binding);

  Trace& trace_;
  std::vector<Datum> gradients_;
  std::vector<Binding> added_;
  RaceNoteLoan race_notes_{trace_};
};

}  // namespace lacuna::detail::autodiff
