// A kernel that is derived from another needs further resources: an adjoint needs gradients, and a check for races
// needs stamps. The compiler asks for each by a plain description, and the runtime finds or makes the data.
#pragma once

#include "core/entry_layout.hpp"
#include "runtime/module/race_notes.hpp"
#include "runtime/trace/signature.hpp"

namespace lacuna::detail {

/// Describes one resource that a derived kernel needs in addition to its parent's.
struct Binding {
  enum class Kind { gradient, tangent, scalar, shadow, entry_gradients, race_stamps, race_marks };

  Kind kind;
  int of = -1;            ///< the resource that it belongs to
  ElementType element{};  ///< of a new scalar or shadow
  Word background = 0;    ///< of each component of a shadow
  EntryPart part{};       ///< of the gradients of entries
  int loops = 0;          ///< how many loops use the stamps
  RaceNotes::Subject subject{};
};

class Bindings : public RaceNotes {
 public:
  /// The signature grows with each `add`.
  [[nodiscard]] virtual const Signature& signature() const = 0;
  [[nodiscard]] virtual bool has_gradient(int resource) const = 0;
  [[nodiscard]] virtual bool has_tangent(int resource) const = 0;
  /// Returns the position of the resource, which may already have been bound.
  virtual int add(const Binding& binding) = 0;

  int gradient(int resource) { return add({Binding::Kind::gradient, resource}); }
  int tangent(int resource) { return add({Binding::Kind::tangent, resource}); }
  /// A matrix builder has gradients of its entries in place of an ordinary gradient.
  int entry_gradients(int log, EntryPart part) {
    return add({.kind = Binding::Kind::entry_gradients, .of = log, .part = part});
  }
  /// A new Scalar that holds zero, and is differentiable if it is a float.
  int scalar(Type type) { return add({.kind = Binding::Kind::scalar, .element = {static_cast<ScalarType>(type)}}); }
  /// A new, empty, unbounded field with the same axes as `resource`, or with one axis if that is a Scalar.
  int shadow(int resource, ElementType element, Word background) {
    return add({Binding::Kind::shadow, resource, element, background});
  }

 protected:
  ~Bindings() = default;
};

}  // namespace lacuna::detail
