#include "tape/for_numerics.hpp"

#include <lacuna/tape/tape.hpp>

#include "tape/tape_state.hpp"

namespace lacuna::detail {

std::shared_ptr<const KernelIr> specialize(const Trace& trace) {
  return launcher_of(trace.arguments).cache().specialize(trace).ir;
}

bool takes_derivatives() { return is_differentiating() && Differentiation::current()->takes_derivatives(); }

std::shared_ptr<PendingArrays> pending_arrays() { return Differentiation::pending_arrays(); }

void evaluate_pending_arrays() { Differentiation::evaluate_pending_arrays(); }

bool has_recorded(const Tape& tape, const Datum& datum) { return Internals::of(tape)->nodes().contains(key_of(datum)); }

double read_number(const ArrayHandle& scalar) {
  Word word = 0;
  scalar.read({}, &word);
  return float_value(to_type(scalar.get().element().scalar), word);
}

void with_changes_undone(ContextState& context, std::string_view operation,
                         const std::function<void(const KeepGradients&)>& work) {
  Rollback rollback;
  Differentiation::Settings settings = Differentiation::inherit(context, operation);
  if (settings.tape != nullptr || settings.forward != nullptr)
    fail("{} cannot be recorded, nor run in forward mode", operation);
  settings.observers.push_back(&rollback);
  const Differentiation scope(std::move(settings));
  work([&](const Tape& tape) {
    for (const auto& [key, node] : Internals::of(tape)->nodes()) {
      if (node.has_gradient) rollback.before({gradient_of(node.datum.lock()), false, Change::values});
    }
  });
  rollback.restore();
}

}  // namespace lacuna::detail
