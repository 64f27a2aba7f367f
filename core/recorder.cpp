#include "core/recorder.hpp"

#include "core/array/array_state.hpp"
#include "core/other_threads.hpp"
#include "core/unrecorded_origins.hpp"

namespace lacuna::detail {

Recorder*& active_differentiation() {
  thread_local Recorder* recorder = nullptr;
  return recorder;
}

bool& is_going_backward() {
  thread_local bool is_so = false;
  return is_so;
}

void note_host_value(ContextState& context, const Datum& datum) {
  tell_listeners(context, ThreadWork{.name = "a read", .read_by_host = datum});
  Recorder* const recorder = active_differentiation();
  if (recorder == nullptr) return;
  recorder->note_read(datum);
  recorder->note_host_value(datum);
}

void note_read(const Datum& datum) {
  if (Recorder* const recorder = active_differentiation()) recorder->note_read(datum);
}

void note_arguments(std::span<const int> numbers) {
  if (Recorder* const recorder = active_differentiation()) recorder->note_arguments(std::as_bytes(numbers));
}

void note_elements(const void* elements, std::int64_t count, ElementLayout layout) {
  Recorder* const recorder = active_differentiation();
  if (recorder == nullptr) return;
  const std::span bytes(static_cast<const std::byte*>(elements), count * layout.bytes);
  if (layout.members.size() == 1) return recorder->note_arguments(bytes);
  for (std::int64_t index = 0; index < count; ++index) {
    for (const Member& member : layout.members) {
      recorder->note_arguments(bytes.subspan(index * layout.bytes + member.offset, member.type.bytes()));
    }
  }
}

void note_rule(Rule rule) {
  std::erase_if(rule.partials, [](const Partial& partial) { return !partial.input; });
  if (ContextState& context = *rule.output->context(); has_listeners(context)) {
    ThreadWork work{.name = rule.name, .outputs = {{rule.output}}};
    for (const Partial& partial : rule.partials) work.flows.emplace_back(Datum{partial.input}, Datum{rule.output});
    tell_listeners(context, work);
  }
  if (Recorder* const recorder = active_differentiation()) return recorder->note_rule(std::move(rule));
  // A later recording must not take such a matrix for a constant.
  const bool is_from_differentiable = std::ranges::any_of(rule.partials, &ArrayState::has_gradient, &Partial::input);
  if (is_from_differentiable && rule.output->is_token() && !is_in_bare_no_grad()) rule.output->make_differentiable();
}

void note_scan(std::string_view operation, const std::shared_ptr<ArrayState>& source,
               const std::shared_ptr<ArrayState>& target) {
  tell_listeners(
      *target->context(),
      HostOperation{.name = operation, .kind = HostOperation::Kind::scan, .target = {target}, .source = {source}});
  Recorder* const recorder = active_differentiation();
  if (recorder == nullptr) return;
  recorder->note({.name = operation, .kind = HostOperation::Kind::scan, .source = {source}});
  recorder->note({.name = operation, .kind = HostOperation::Kind::scan, .target = {target}, .replaces_all = true});
}

}  // namespace lacuna::detail
