#include <fmt/ranges.h>

#include <algorithm>

#include "core/array/array_state.hpp"
#include "core/fail.hpp"
#include "core/other_threads.hpp"
#include "core/tracing.hpp"

namespace lacuna::detail {
namespace {

std::int64_t position_of(const ArrayState& array, std::span<const int> index) {
  const std::int64_t position = array.position(index);
  if (position < 0) fail("index ({}) is outside {}", fmt::join(index, ", "), array.describe());
  return position;
}

void require_count(const ArrayState& array, std::int64_t count) {
  if (count != array.size()) fail("{} values do not match {}", count, array.describe());
}

const ArrayState& sized(const ArrayHandle& handle) {
  const ArrayState& array = *handle.unevaluated();
  if (array.is_placeholder()) fail("{} has no size until the graph runs; use `extent` in the kernel", array.describe());
  return array;
}

ArrayHandle copy_of(const ArrayHandle& source, Storage storage) {
  const ArrayState& array = source.get();
  ArrayOptions options = array.options();
  options.storage = storage;
  ArrayHandle copy(
      std::make_shared<ArrayState>(array.context(), array.layout(), array.extents(), options, Contents::undefined));
  copy.assign(source);
  return copy;
}

/// Calls `write`, in sight of whatever is differentiating.
template <class Write>
void perform(const HostOperation& operation, const Write& write) {
  tell_listeners(*operation.target.array->context(), operation);
  Recorder* const recorder = active_differentiation();
  if (recorder != nullptr) recorder->note(operation);
  write();
  if (recorder != nullptr) recorder->note_written();
}

/// Writes `count` elements of the host, which are `stride` bytes apart, from position `first` on.
void overwrite(std::string_view operation, const ArrayHandle& handle, std::int64_t first, std::int64_t count,
               const void* values, std::int64_t stride) {
  ArrayState& array = handle.get();
  if (!is_observed(*array.context())) return array.write(first, count, values, stride);
  const int bytes = array.layout().bytes;
  const auto erase = [=](const Datum& derivative) {
    if (count == derivative.array->size()) return derivative.array->derivative()->clear();
    overwrite(operation, ArrayHandle(derivative.array), first, count, std::vector<std::byte>(bytes).data(), 0);
  };
  if (is_differentiating()) active_differentiation()->note_arguments(std::as_bytes(std::span(&first, 1)));
  note_elements(values, stride == 0 ? 1 : count, array.layout());
  perform({.name = operation,
           .target = {handle.shared()},
           .replaces_all = count == array.size(),
           .first = first,
           .count = count,
           .erase = erase},
          [&] { array.write(first, count, values, stride); });
}

void copy_elements(const ArrayState& from, ArrayState& to) {
  if (from.stride() > 0 && !from.overlaps(to)) return to.copy_in(0, to.size(), from.data(), from.stride());
  if (to.is_packed() && !to.is_borrowed() && !from.overlaps(to)) return from.copy_out(0, to.size(), to.mutable_data());
  to.copy_in(0, to.size(), from.pin()->data(), from.layout().bytes);
}

}  // namespace

ArrayHandle::ArrayHandle(Context& context, ElementLayout element, std::span<const int> extents,
                         const ArrayOptions& options)
    : state_(std::make_shared<ArrayState>(Internals::of(context), element, extents, options, Contents::zeros)) {
  require_no_recorder("making an array");
}

ArrayHandle::ArrayHandle(Context& context, ElementLayout element, std::span<const int> extents,
                         const ArrayOptions& options, BorrowedMemory memory)
    : state_(std::make_shared<ArrayState>(Internals::of(context), element, extents, options, memory)) {}

const std::shared_ptr<ArrayState>& ArrayHandle::unevaluated() const {
  if (!state_) fail("an empty Array or Scalar handle was used; construct it with a context first");
  if (!state_->context()->is_alive()) state_->context()->require_alive(state_->describe());
  if (state_->is_placeholder() && active_recorder() == nullptr) {
    fail("{} was used outside that graph's lambda", state_->describe());
  }
  return state_;
}

const std::shared_ptr<ArrayState>& ArrayHandle::shared() const {
  if (unevaluated()->is_pending()) state_->evaluate(*this);
  return state_;
}

std::int64_t ArrayHandle::size() const { return sized(*this).size(); }

int ArrayHandle::size(int axis) const { return sized(*this).extent(axis); }

void ArrayHandle::read(std::span<const int> index, void* value) const {
  require_host("read");
  if (ContextState& context = *get().context(); is_observed(context)) note_host_value(context, {shared()});
  get().read(position_of(get(), index), 1, value);
}

void ArrayHandle::write(std::span<const int> index, const void* value) const {
  require_host("write");
  overwrite("write", *this, position_of(get(), index), 1, value, 0);
}

void ArrayHandle::read_all(void* values, std::int64_t count) const {
  require_host("copying an array");
  note_host_value(*get().context(), {shared()});
  require_count(get(), count);
  get().read(0, count, values);
}

void ArrayHandle::write_all(const void* values, std::int64_t count) const {
  require_host("assign");
  require_count(get(), count);
  overwrite("assign", *this, 0, count, values, get().layout().bytes);
}

void ArrayHandle::fill(const void* value) const {
  require_host("fill");
  overwrite("fill", *this, 0, size(), value, 0);
}

void ArrayHandle::assign(const ArrayHandle& source) const {
  require_host("assign");
  const ArrayState& from = *source.unevaluated();
  ArrayState& to = get();
  require_same_context(*from.context(), *to.context(), "the two sides of assign");
  if (!std::ranges::equal(from.extents(), to.extents())) fail("cannot assign {} to {}", from.describe(), to.describe());
  if (&from == &to) return;
  if (const auto pending = from.pending(); pending && pending->try_to_store(*this)) return;
  perform({.name = "assign",
           .kind = HostOperation::Kind::copy,
           .target = {shared()},
           .source = {source.shared()},
           .replaces_all = true},
          [&] { copy_elements(from, to); });
}

ArrayHandle ArrayHandle::clone() const {
  require_host("clone");
  return copy_of(*this, get().options().storage);
}

ArrayHandle ArrayHandle::gradient() const {
  if (get().is_placeholder())
    fail("{} has no gradient until the graph runs; pass that as an argument", get().describe());
  return ArrayHandle(get().gradient());
}

ArrayHandle ArrayHandle::tangent() const {
  if (get().is_placeholder())
    fail("{} has no tangent until the graph runs; pass that as an argument", get().describe());
  return ArrayHandle(get().tangent());
}

ArrayHandle ArrayHandle::packed() const { return get().is_packed() ? *this : copy_of(*this, Storage::interleaved); }

}  // namespace lacuna::detail
